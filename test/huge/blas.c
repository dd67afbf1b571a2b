/* Products with sizes that an int cannot hold. */
#include "support/matrix.h"

#if IS_TYPE(Byte)

TYPED_TEST(products_reach_past_2_to_the_32_elements)
{
    enum { SIDE = 65539 };
    Tensor *ones = RANDOM(SHAPE(SIDE), DENSE, 1, 1), *twos = RANDOM(SHAPE(SIDE), DENSE, 2, 2), *sums = EMPTY();
    Tensor *outer = OWN(CALL(newWithSize2d, SIDE, SIDE));
    CALL(addr, outer, 0, outer, 1, ones, twos);
    CALL(set2d, outer, SIDE - 1, SIDE - 1, 5);
    ck_assert_int_eq(CALL(dot, outer, outer), 4 * ((int64_t)SIDE * SIDE - 1) + 25);
    CALL(addmv, sums, 0, ones, 1, outer, ones);
    ASSERT_ELEMENTS(OWN(CALL(newNarrow, sums, 0, SIDE - 2, 2)), 2 * SIDE, 2 * SIDE + 3);
}

TYPED_TEST(a_sparse_product_reaches_the_last_row_of_both_matrices)
{
    enum { SIDE = 65539 };
    Tensor *dense = OWN(CALL(newWithSize2d, SIDE, SIDE)), *product = EMPTY();
    CALL(fill, dense, 1);
    CALL(set2d, dense, SIDE - 1, SIDE - 1, 5);
    CALL(sparseMm, product, SIDE, LONGS(0, SIDE - 1), LONGS(0, SIDE - 1), VECTOR(1, 2), dense);
    ck_assert_int_eq(CALL(get2d, product, SIDE - 1, SIDE - 1), 10);
    ck_assert_int_eq(CALL(sumall, product), 3 * SIDE + 8);
}

#elif IS_TYPE(Float)

/* BLAS takes no such leading dimension. Only the two rows are ever touched. */
TYPED_TEST(addmm_takes_a_stride_past_int)
{
    Tensor *wide = OWN(CALL(newWithSize2d, 2, (INT64_C(1) << 31) + 1)), *r = POISONED(SHAPE(2, 40), DENSE);
    Tensor *a = OWN(CALL(newNarrow, wide, 1, 0, 70)), *b = whole_tensor(OF(Real), SHAPE(70, 40), DENSE);
    Tensor *packed = whole_tensor(OF(Real), SHAPE(2, 70), DENSE);
    CALL(copy, a, packed);
    CALL(addmm, r, 0, r, 1, a, b);
    ASSERT_VALUES(r, times(MATRIX_OF(packed), MATRIX_OF(b)).at, 80, EXACT);
}

#endif
