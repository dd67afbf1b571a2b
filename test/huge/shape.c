/* Factories, concatenation, triangles and windows past 2^32 elements. */
#if IS_TYPE(Byte)

enum { SIDE = 65539 }; /* its square is past 2^32 */

#define TAIL(t, count) OWN(CALL(newNarrow, t, 0, CALL(size, t, 0) - (count), count))

TYPED_TEST(ranges_concatenation_and_pooling_reach_the_end_of_a_huge_vector)
{
    Tensor *t = EMPTY(), *joined = EMPTY();
    CALL(arange, t, 0, (INT64_C(1) << 32) + 3, 1);
    CALL(cat, joined, t, VECTOR(9, 8), 0);
    ASSERT_ELEMENTS(TAIL(joined, 6), 255, 0, 1, 2, 9, 8);

    LongTensor *indices = empty_tensor(OF(Long));
    CALL(maxPool, t, indices, joined, &(THPooling){1, {5}, {1 << 30}, .dilation = {1}});
    ASSERT_ELEMENTS(t, 4, 4, 4, 4, 9);
    ASSERT_VALUE(TH_Long, VALUES_OF(indices)[4], (INT64_C(1) << 32) + 3, EXACT);
}

TYPED_TEST(a_triangle_reaches_the_last_row_of_a_huge_matrix)
{
    Tensor *m = EMPTY();
    CALL(ones, m, sizes_of(SHAPE(SIDE, SIDE)));
    CALL(triu, m, m, -1);
    ASSERT_ELEMENTS(TAIL(OWN(CALL(newSelect, m, 0, SIDE - 1)), 3), 0, 1, 1);
}

#endif
#if IN_THC ? IS_TYPE(Half) : IS_TYPE(Byte)

TYPED_TEST(convolution_reaches_the_end_of_a_huge_plane)
{
    const int64_t length = (INT64_C(1) << 32) + 5;
    if (IN_THC && !on_cuda())
        SKIP("it is too large for the host");
    Tensor *plane = OWN(CALL(newWithSize3d, 1, 1, length)), *result = EMPTY();
    CALL(fill, plane, REAL(1));
    CALL(set3d, plane, 0, 0, length - 2, REAL(5));
    CALL(convolution, result, plane, TENSOR_OF(SHAPE(1, 1, 2), 1, 10), NULL,
         &(THConvolution){{1}, {0}, {1}, .groups = 1});
    ASSERT_ELEMENTS(OWN(CALL(newNarrow, result, 2, length - 4, 3)), 11, 51, 15);
}

#endif
