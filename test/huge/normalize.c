/* Softmax, batch norm and group norm past 2^32 elements, in the narrowest type that each has. */
#if IN_THC && IS_TYPE(Half)

enum { SIDE = 65544 };

/* Minus infinity, but for a 0 in the last row and column. */
static Tensor *one_peak(int64_t columns)
{
    Tensor *t = OWN(CALL(newWithSize2d, SIDE, columns));
    CALL(fill, t, REAL(-INFINITY));
    CALL(set2d, t, SIDE - 1, columns - 1, REAL(0));
    return t;
}

static Tensor *last_two(Tensor *matrix)
{
    Tensor *row = OWN(CALL(newSelect, matrix, 0, SIDE - 1));
    return OWN(CALL(newNarrow, row, 0, row->size[0] - 2, 2));
}

TYPED_TEST(softmax_reaches_the_last_row)
{
    Tensor *t = one_peak(SIDE + 1);
    CALL(softmax, t, t, 1);
    ASSERT_ELEMENTS(last_two(t), 0, 1);
}

TYPED_TEST(softmax_reaches_the_last_column)
{
    Tensor *t = one_peak(SIDE);
    CALL(softmax, t, t, 0);
    ASSERT_ELEMENTS(last_two(t), NAN, 1);
}

TYPED_TEST(batch_norm_reaches_the_last_element)
{
    Tensor *t = OWN(CALL(newWithSize2d, SIDE, SIDE));
    THCudaTensor *mean = empty_tensor(OF(Float)), *invstd = empty_tensor(OF(Float));
    CALL(fill, t, REAL(3));
    CALL(set2d, t, SIDE - 1, SIDE - 1, REAL(4));
    CALL(batchNormStats, mean, invstd, t, NULL, NULL, 0, 0);
    CALL(batchNormApply, t, t, mean, invstd, NULL, NULL);
    ASSERT_VALUES(last_two(t), VALUES(0, sqrtl(SIDE - 1)), 2, WITHIN(1, 0));
}

/* As one row, and as many. */
TYPED_TEST(group_norm_reaches_the_last_element)
{
    Tensor *t = OWN(CALL(newWithSize3d, 1, SIDE, SIDE + 1)), *matrix = OWN(CALL(newSelect, t, 0, 0));
    for (int64_t groups = 1; groups <= SIDE; groups *= SIDE) {
        const value others = (value)SIDE / groups * (SIDE + 1) - 1, eps = 0.25;
        const value rstd = 1 / sqrtl(others / (others + 1) / (others + 1) + eps);
        CALL(fill, t, REAL(3));
        CALL(set2d, matrix, SIDE - 1, SIDE, REAL(4));
        CALL(groupNorm, t, NULL, NULL, t, NULL, NULL, groups, eps);
        ASSERT_VALUES(last_two(matrix), VALUES(-rstd / (others + 1), rstd * others / (others + 1)), 2, WITHIN(1, 1));
    }
}

#endif
