#ifndef ONCE
#define ONCE

typedef enum { GATHER, SET, ADD } action;
enum { FLAT = -1 };

static shape resized(shape s, int dim, int64_t size)
{
    s.size[dim] = size;
    return s;
}

/* The row-major place in `to` of element i of `from`, with its coordinate along `dim` replaced by `position`. */
static int64_t place_in(shape to, shape from, int64_t i, int dim, int64_t position)
{
    int64_t place = 0, step = 1;
    for (int d = from.rank - 1; d >= 0; i /= from.size[d], step *= to.size[d], d--)
        place += (d == dim ? position : i % from.size[d]) * step;
    return place;
}

/* The reference for every function here. There is a value for each index. */
static void move_naively(action what, value *values, const value *index, shape s, value *table, shape table_shape,
                         int dim)
{
    for (int64_t i = 0; i < count_of(s); i++) {
        const int64_t named = (int64_t)index[i];
        value *entry = &table[dim != FLAT ? place_in(table_shape, s, i, dim, named)
                              : named < 0 ? named + count_of(table_shape)
                                          : named];
        if (what == GATHER)
            values[i] = *entry;
        else
            *entry = values[i] + (what == ADD ? *entry : 0);
    }
}

/* A vector of indices, repeated over the other dimensions of `s`. */
static value *spread_over(const value *vector, shape s, int dim)
{
    value *all = test_alloc(count_of(s), sizeof *all);
    int64_t inner = 1;
    for (int d = dim + 1; d < s.rank; d++)
        inner *= s.size[d];
    for (int64_t i = 0; i < count_of(s); i++)
        all[i] = vector[i / inner % s.size[dim]];
    return all;
}

static value *random_wholes(int64_t count, int64_t low, int64_t high)
{
    value *values = test_alloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = random_int(low, high);
    return values;
}

/* Indices below `length` that do not repeat along `dim`, so that no writers race. */
static value *distinct_indices(shape s, int dim, int64_t length)
{
    value *index = test_alloc(count_of(s), sizeof *index), *order = test_alloc(length, sizeof *order);
    for (int64_t i = 0; i < length; i++) {
        const int64_t j = random_int(0, i);
        order[i] = order[j];
        order[j] = i;
    }
    const value *along = spread_over(order, s, dim);
    for (int64_t i = 0; i < count_of(s); i++)
        index[i] = (value)(((int64_t)along[i] + place_in(s, s, i, dim, 0)) % length);
    return index;
}

/* `count` indices along `dim` of a table. */
typedef struct {
    shape table;
    int dim;
    int64_t count;
    layout l;
} problem;

enum { SMALL_PROBLEMS = 24 };

/* First small ones in any layout, then those that reach each kernel: rows of every vector width, a list too long for
 * each block to check, many values for few entries, tables taken in bands, and lines that need more or less shared
 * memory. */
static bool choose_problem(int number, th_type type, problem *p)
{
    const problem large[] = {
        {SHAPE(50, 16), 0, 41, DENSE},      {SHAPE(50, 8), 0, 41, DENSE},         {SHAPE(3, 50, 6), 1, 41, DENSE},
        {SHAPE(50, 20), 0, 41, NARROWED},   {SHAPE(7, 300, 3), 0, 6, STRIDED},    {SHAPE(4200, 2), 0, 4097, DENSE},
        {SHAPE(300, 257), 0, 290, OFFSET},  {SHAPE(3, 16), 0, 9000, DENSE},       {SHAPE(7), 0, 40000, STRIDED},
        {SHAPE(420, 170), 0, 110, DENSE},   {SHAPE(90, 420), 1, 400, TRANSPOSED}, {SHAPE(140, 531), 1, 513, OFFSET},
        {SHAPE(140, 40), 1, 700, NARROWED}, {SHAPE(133, 6200), 1, 800, DENSE},    {SHAPE(133, 4200), 1, 4200, DENSE},
    };
    if (number < SMALL_PROBLEMS) {
        *p = (problem){random_shape(5, 5), 0, random_int(1, 7), ANY_OUTPUT};
        p->dim = (int)random_int(0, p->table.rank - 1);
        return true;
    }
    const bool thorough = type == TH_Double;
    number -= SMALL_PROBLEMS;
    if (number >= (on_cuda() ? TH_COUNT_OF(large) - 2 * !thorough : thorough ? 11 : 5))
        return false;
    *p = large[number];
    return true;
}

static layout input_layout(problem p)
{
    return p.l == ANY_OUTPUT ? ANY_INPUT : p.l;
}

/* THC's _long forms take their index on the host. */
#if IN_THC
#define CALL_FOR(index_kind, name, ...) (index_kind.on_host ? CALL(name##_long, __VA_ARGS__) : CALL(name, __VA_ARGS__))
#else
#define CALL_FOR(index_kind, name, ...) CALL(name, __VA_ARGS__)
#endif

/* Whole numbers that sum exactly in any order. Those of integer types wrap. */
static void *summands(kind k, shape s, layout l)
{
    const int64_t top = th_is_floating(k.type) ? 1 : (int64_t)fminl(highest_of(k.type), 0x1p40);
    return tensor_of(k, s, l, random_wholes(count_of(s), k.type == TH_Byte ? 0 : -top, top));
}
#define SUMMANDS(s, l) ((Tensor *)summands(OF(Real), s, l))
#endif

TYPED_TEST(indexSelect_takes_slices)
{
    problem p;
    for (int trial = 0; choose_problem(trial, TYPE, &p); trial++) {
        const shape s = resized(p.table, p.dim, p.count);
        const kind index_kind = trial % 3 ? OF(Long) : HOST(Long);
        Tensor *src = RANDOM(p.table, input_layout(p), 0, 100), *result = trial % 4 == 1 ? EMPTY() : POISONED(s, p.l);
        void *index = random_tensor(index_kind, SHAPE(p.count), input_layout(p), 0, p.table.size[p.dim] - 1);
        value *want = test_alloc(count_of(s), sizeof *want);
        move_naively(GATHER, want, spread_over(read_values(index_kind, index), s, p.dim), s, VALUES_OF(src), p.table,
                     p.dim);
        CALL_FOR(index_kind, indexSelect, result, src, p.dim, index);
        ASSERT_SHAPE(result, s);
        ASSERT_VALUES(result, want, count_of(s), EXACT);
    }
}

TYPED_TEST(indexSelect_takes_few_or_many_slices_of_a_permuted_table)
{
    for (int trial = 0; trial < 24; trial++) {
        shape table = SHAPE(17, 1 + trial % 3, 21, 13);
        Tensor *src = RANDOM(table, DENSE, 0, 100);
        for (int d = table.rank - 1; d > 0; d--) {
            const int other = (int)random_int(0, d);
            CALL(transpose, src, NULL, d, other);
            table = resized(resized(table, d, table.size[other]), other, table.size[d]);
        }
        const int dim = trial % table.rank;
        const shape s = resized(table, dim, random_int(1, 2 * table.size[dim]));
        LongTensor *index = random_tensor(OF(Long), SHAPE(s.size[dim]), DENSE, 0, table.size[dim] - 1);
        Tensor *result = POISONED(s, DENSE);
        value *want = test_alloc(count_of(s), sizeof *want);
        move_naively(GATHER, want, spread_over(VALUES_OF(index), s, dim), s, VALUES_OF(src), table, dim);
        CALL(indexSelect, result, src, dim, index);
        ASSERT_VALUES(result, want, count_of(s), EXACT);
    }
}

TYPED_TEST(indexSelect_and_indexAdd_take_short_rows_either_way)
{
    const int64_t widths[] = {2, 3, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129};
    for (int trial = 0; trial < 3 * TH_COUNT_OF(widths); trial++) {
        const int64_t width = widths[trial / 3];
        const shape s = trial % 3 == 2 ? SHAPE(width + 16, 3, width) : SHAPE(trial < 9 ? 300 : 40, width);
        const int dim = trial % 3 > 0;
        Tensor *src = SUMMANDS(s, NARROWED), *result = POISONED(s, OFFSET);
        LongTensor *index = random_tensor(OF(Long), SHAPE(s.size[dim]), DENSE, 0, s.size[dim] - 1);
        const value *spread = spread_over(VALUES_OF(index), s, dim);
        value *want = test_alloc(count_of(s), sizeof *want);
        move_naively(GATHER, want, spread, s, VALUES_OF(src), s, dim);
        CALL(indexSelect, result, src, dim, index);
        ASSERT_VALUES(result, want, count_of(s), EXACT);
        move_naively(ADD, VALUES_OF(src), spread, s, want, s, dim);
        CALL(indexAdd, result, dim, index, src);
        ASSERT_VALUES(result, want, count_of(s), EXACT);
    }
}

TYPED_TEST(indexCopy_and_indexFill_set_slices)
{
    problem p;
    for (int trial = 0; choose_problem(trial, TYPE, &p); trial++) {
        const int64_t length = p.table.size[p.dim], count = th_min(p.count, length);
        const shape s = resized(p.table, p.dim, count);
        const kind index_kind = trial % 3 ? OF(Long) : HOST(Long);
        const value *list = distinct_indices(SHAPE(count), 0, length), *all = spread_over(list, s, p.dim);
        Tensor *self = RANDOM(p.table, p.l, 0, 100), *src = RANDOM(s, input_layout(p), 0, 100);
        void *index = tensor_of(index_kind, SHAPE(count), p.l, list);
        value *want = VALUES_OF(self);

        move_naively(SET, VALUES_OF(src), all, s, want, p.table, p.dim);
        CALL_FOR(index_kind, indexCopy, self, p.dim, index, src);
        ASSERT_VALUES(self, want, count_of(p.table), EXACT);

        move_naively(SET, random_wholes(count_of(s), 111, 111), all, s, want, p.table, p.dim);
        CALL_FOR(index_kind, indexFill, self, p.dim, index, REAL(111));
        ASSERT_VALUES(self, want, count_of(p.table), EXACT);
    }
}

TYPED_TEST(the_last_of_a_few_repeated_indices_wins)
{
    for (int count = 2; count <= 32; count += 10) {
        const int64_t width = count == 2 ? 5 : 3000;
        Tensor *self = POISONED(SHAPE(1, width), ANY_OUTPUT), *src = RANDOM(SHAPE(count, width), DENSE, 0, 100);
        CALL(indexCopy, self, 0, tensor_of(OF(Long), SHAPE(count), STRIDED, test_alloc(count, sizeof(value))), src);
        ASSERT_VALUES(self, VALUES_OF(src) + (count - 1) * width, width, EXACT);
    }
}

TYPED_TEST(indexAdd_sums_repeated_slices)
{
    problem p;
    for (int trial = 0; choose_problem(trial, TYPE, &p); trial++) {
        const shape s = resized(p.table, p.dim, p.count);
        const kind index_kind = trial % 3 ? OF(Long) : HOST(Long);
        Tensor *self = SUMMANDS(p.table, p.l), *src = SUMMANDS(s, trial < SMALL_PROBLEMS ? ANY_INPUT : p.l);
        void *index = random_tensor(index_kind, SHAPE(p.count), input_layout(p), 0, p.table.size[p.dim] - 1);
        const value *all = spread_over(read_values(index_kind, index), s, p.dim);
        value *want = VALUES_OF(self);
        for (int ordered = 0; ordered <= (IS_FLOATING && on_cuda()); ordered++) {
            move_naively(ADD, VALUES_OF(src), all, s, want, p.table, p.dim);
            THSetDeterministic(ordered);
            CALL_FOR(index_kind, indexAdd, self, p.dim, index, src);
            THSetDeterministic(false);
            ASSERT_VALUES(self, want, count_of(p.table), EXACT);
        }
    }
}

#if IS_NARROW && !IN_THC
TYPED_TEST(indexAdd_rounds_the_sums_of_long_rows_once)
{
    const problem problems[] = {
        {SHAPE(3, 32), 0, 700, NARROWED}, {SHAPE(2, 9, 1100), 1, 30, OFFSET}, {SHAPE(7, 3, 41, 33), 1, 5, NARROWED}};
    for (int i = 0; i < TH_COUNT_OF(problems); i++) {
        const problem p = problems[i];
        const shape s = resized(p.table, p.dim, p.count);
        Tensor *self = tensor_of(OF(Real), p.table, p.l, random_wholes(count_of(p.table), 2048, 4096));
        Tensor *src = tensor_of(OF(Real), s, p.l, random_wholes(count_of(s), 0, 3));
        LongTensor *index = random_tensor(OF(Long), SHAPE(p.count), STRIDED, 1, p.table.size[p.dim] - 1);
        value *want = VALUES_OF(self);
        move_naively(ADD, VALUES_OF(src), spread_over(VALUES_OF(index), s, p.dim), s, want, p.table, p.dim);
        CALL(indexAdd, self, p.dim, index, src);
        ASSERT_VALUES(self, want, count_of(p.table), EXACT);
    }
}
#endif

TYPED_TEST(gather_takes_elements)
{
    problem p;
    for (int trial = 0; choose_problem(trial, TYPE, &p); trial++) {
        const shape s = resized(p.table, p.dim, p.count);
        Tensor *src = RANDOM(p.table, input_layout(p), 0, 100), *result = POISONED(s, p.l);
        LongTensor *index = random_tensor(OF(Long), s, input_layout(p), 0, p.table.size[p.dim] - 1);
        value *want = test_alloc(count_of(s), sizeof *want);
        move_naively(GATHER, want, VALUES_OF(index), s, VALUES_OF(src), p.table, p.dim);
        CALL(gather, result, src, p.dim, index);
        ASSERT_VALUES(result, want, count_of(s), EXACT);
    }
}

TYPED_TEST(scatter_and_scatterFill_set_elements)
{
    problem p;
    for (int trial = 0; choose_problem(trial, TYPE, &p); trial++) {
        const shape s = resized(p.table, p.dim, th_min(p.count, p.table.size[p.dim]));
        const value *all = distinct_indices(s, p.dim, p.table.size[p.dim]);
        Tensor *self = RANDOM(p.table, p.l, 0, 100), *src = RANDOM(s, input_layout(p), 0, 100);
        LongTensor *index = tensor_of(OF(Long), s, p.l, all);
        value *want = VALUES_OF(self);

        move_naively(SET, VALUES_OF(src), all, s, want, p.table, p.dim);
        CALL(scatter, self, p.dim, index, src);
        ASSERT_VALUES(self, want, count_of(p.table), EXACT);

        move_naively(SET, random_wholes(count_of(s), 111, 111), all, s, want, p.table, p.dim);
        CALL(scatterFill, self, p.dim, index, REAL(111));
        ASSERT_VALUES(self, want, count_of(p.table), EXACT);
    }
}

TYPED_TEST(scatterAdd_sums_repeated_elements)
{
    problem p;
    for (int trial = 0; choose_problem(trial, TYPE, &p); trial++) {
        const shape s = resized(p.table, p.dim, p.count);
        Tensor *self = SUMMANDS(p.table, p.l), *src = SUMMANDS(s, input_layout(p));
        LongTensor *index = random_tensor(OF(Long), s, input_layout(p), 0, p.table.size[p.dim] - 1);
        value *want = VALUES_OF(self);
        for (int ordered = 0; ordered <= (IS_FLOATING && on_cuda()); ordered++) {
            move_naively(ADD, VALUES_OF(src), VALUES_OF(index), s, want, p.table, p.dim);
            THSetDeterministic(ordered);
            CALL(scatterAdd, self, p.dim, index, src);
            THSetDeterministic(false);
            ASSERT_VALUES(self, want, count_of(p.table), EXACT);
        }
    }
}

TYPED_TEST(take_and_put_count_elements_from_either_end)
{
    for (int trial = 0; trial < SMALL_PROBLEMS; trial++) {
        const shape table = random_shape(4, 5), s = trial == 0 ? SHAPE(41, 1001) : random_shape(3, 6);
        const int64_t size = count_of(table);
        Tensor *self = SUMMANDS(table, ANY_OUTPUT), *taken = trial % 2 ? EMPTY() : POISONED(s, ANY_OUTPUT);
        Tensor *src = SUMMANDS(trial % 3 ? s : SHAPE(count_of(s)), trial == 0 ? DENSE : ANY_INPUT);
        LongTensor *index = random_tensor(OF(Long), s, trial == 0 ? DENSE : ANY_INPUT, -size, size - 1);
        value *want = VALUES_OF(self), *want_taken = test_alloc(count_of(s), sizeof *want);

        move_naively(ADD, VALUES_OF(src), VALUES_OF(index), s, want, table, FLAT);
        THSetDeterministic(trial % 2);
        CALL(put, self, index, src, true);
        THSetDeterministic(false);
        ASSERT_VALUES(self, want, size, EXACT);

        move_naively(GATHER, want_taken, VALUES_OF(index), s, want, table, FLAT);
        CALL(take, taken, self, index);
        ASSERT_SHAPE(taken, s);
        ASSERT_VALUES(taken, want_taken, count_of(s), EXACT);
    }
}

TYPED_TEST(put_pairs_elements_of_any_shapes)
{
    Tensor *self = tensor_of(OF(Real), SHAPE(2, 4), TRANSPOSED, VALUES(9, 9, 9, 9, 9, 9, 9, 9));
    CALL(put, self, tensor_of(OF(Long), SHAPE(2, 3), TRANSPOSED, VALUES(-1, 0, 2, 3, -4, 5)),
         tensor_of(OF(Real), SHAPE(3, 2), TRANSPOSED, VALUES(1, 2, 3, 4, 5, 6)), false);
    ASSERT_ELEMENTS(self, 2, 9, 3, 4, 5, 6, 9, 1);
}

TYPED_TEST(indexAdd_of_a_transposed_source_to_a_dense_table)
{
    const shape table = SHAPE(11, 70), s = SHAPE(11, 90);
    Tensor *self = SUMMANDS(table, DENSE), *src = SUMMANDS(s, TRANSPOSED);
    void *index = random_tensor(OF(Long), SHAPE(90), DENSE, 0, 69);
    value *want = VALUES_OF(self);
    move_naively(ADD, VALUES_OF(src), spread_over(read_values(OF(Long), index), s, 1), s, want, table, 1);
    CALL(indexAdd, self, 1, index, src);
    ASSERT_VALUES(self, want, count_of(table), EXACT);
}

#if IS_TYPE(Float) || IS_TYPE(Half)
TYPED_TEST(a_large_transposed_source_is_added_copied_or_selected_from)
{
    const shape s = SHAPE(530, on_cuda() ? 4000 : 50);
    for (int dim = 0; dim < 2; dim++) {
        Tensor *self = SUMMANDS(s, DENSE), *src = SUMMANDS(s, TRANSPOSED);
        const value *list = distinct_indices(SHAPE(s.size[dim]), 0, s.size[dim]), *all = spread_over(list, s, dim);
        LongTensor *index = tensor_of(OF(Long), SHAPE(s.size[dim]), DENSE, list);
        value *want = VALUES_OF(self);
        move_naively(ADD, VALUES_OF(src), all, s, want, s, dim);
        CALL(indexAdd, self, dim, index, src);
        ASSERT_VALUES(self, want, count_of(s), EXACT);
        move_naively(SET, VALUES_OF(src), all, s, want, s, dim);
        CALL(indexCopy, self, dim, index, src);
        ASSERT_VALUES(self, want, count_of(s), EXACT);
        move_naively(GATHER, want, all, s, VALUES_OF(src), s, dim);
        CALL(indexSelect, self, src, dim, index);
        ASSERT_VALUES(self, want, count_of(s), EXACT);
    }
}

TYPED_TEST(a_permuted_source_with_short_rows_is_added_along_each_dimension)
{
    const shape s = SHAPE(300, 20, 3);
    Tensor *self = SUMMANDS(s, DENSE), *src = OWN(CALL(newTranspose, SUMMANDS(SHAPE(20, 300, 3), DENSE), 0, 1));
    for (int dim = 0; dim < s.rank; dim++) {
        const value *list = distinct_indices(SHAPE(s.size[dim]), 0, s.size[dim]);
        value *want = VALUES_OF(self);
        move_naively(ADD, VALUES_OF(src), spread_over(list, s, dim), s, want, s, dim);
        CALL(indexAdd, self, dim, tensor_of(OF(Long), SHAPE(s.size[dim]), DENSE, list), src);
        ASSERT_VALUES(self, want, count_of(s), EXACT);
    }
}
#endif

TYPED_TEST(indexCopy_of_an_expanded_source)
{
    Tensor *self = VECTOR(0, 0, 0, 0, 0);
    CALL(indexCopy, self, 0, LONGS(0, 2, 4), tensor_of(OF(Real), SHAPE(3), EXPANDED, VALUES(1, 1, 1)));
    ASSERT_ELEMENTS(self, 1, 0, 1, 0, 1);
}

TYPED_TEST(indexCopy_takes_slices_of_any_shape)
{
    Tensor *self = POISONED(SHAPE(2, 2, 2), ANY_OUTPUT);
    CALL(indexCopy, self, 1, LONGS(1, 0), TENSOR_OF(SHAPE(4, 2), 1, 2, 3, 4, 5, 6, 7, 8));
    ASSERT_ELEMENTS(self, 2, 4, 1, 3, 6, 8, 5, 7);
}

TYPED_TEST(scatter_takes_a_smaller_index)
{
    Tensor *self = TENSOR_OF(SHAPE(2, 3), 0, 0, 0, 0, 0, 0);
    CALL(scatter, self, 0, tensor_of(OF(Long), SHAPE(1, 2), DENSE, VALUES(1, 0)), TENSOR_OF(SHAPE(2, 2), 5, 6, 7, 8));
    ASSERT_ELEMENTS(self, 0, 6, 0, 5, 0, 0);
}

TYPED_TEST(an_output_may_be_an_input)
{
    Tensor *t = VECTOR(1, 2, 3);
    CALL(indexSelect, t, t, 0, LONGS(2, 0, 1));
    CALL(indexAdd, t, 0, LONGS(1, 2, 0), t);
    ASSERT_ELEMENTS(t, 5, 4, 3);
    CALL(take, t, t, LONGS(2, 2, 1, 0, 0));
    ASSERT_ELEMENTS(t, 3, 3, 4, 5, 5);
}

TYPED_TEST(an_empty_index_moves_nothing)
{
    Tensor *t = VECTOR(1, 2), *result = VECTOR(3);
    LongTensor *none = empty_tensor(OF(Long));
    CALL(indexCopy, t, 0, none, EMPTY());
    CALL(indexFill, t, 0, none, REAL(7));
    CALL(scatterFill, t, 0, none, REAL(7));
    CALL(put, t, none, EMPTY(), true);
    CALL(indexSelect, result, t, 0, none);
    ASSERT_ELEMENTS(t, 1, 2);
    ck_assert_int_eq(result->nDimension, 0);
}

#if IN_THC
TYPED_TEST(advanced_indexing_offsets_follow_the_strides)
{
    Tensor *t = OWN(CALL(newTranspose, POISONED(SHAPE(4, 3, 2), DENSE), 0, 2)); /* strides 1, 2, 6 */
    LongTensor *two_by_two = poisoned_tensor(OF(Long), SHAPE(2, 2), ANY_OUTPUT), *a = LONGS(2, 0), *b = LONGS(1, 3);
    CALL(calculateAdvancedIndexingOffsets, two_by_two, t, 100, (LongTensor *[]){NULL, a, b});
    ASSERT_ELEMENTS(two_by_two, 110, 118, 111, 119);

    LongTensor *apart = poisoned_tensor(OF(Long), SHAPE(1, 3, 2), ANY_OUTPUT);
    CALL(calculateAdvancedIndexingOffsets, apart, t, 0, (LongTensor *[]){LONGS(1), NULL, b});
    ASSERT_ELEMENTS(apart, 7, 19, 9, 21, 11, 23);

    ASSERT_RAISES(CALL(calculateAdvancedIndexingOffsets, two_by_two, t, 0, (LongTensor *[]){NULL, b, a}), "index 3");
    ASSERT_RAISES(CALL(calculateAdvancedIndexingOffsets, apart, t, 0, (LongTensor *[]){NULL, a, b}), "[2 x 2]");
    ASSERT_RAISES(CALL(calculateAdvancedIndexingOffsets, apart, t, 0, (LongTensor *[]){NULL, a, LONGS(0)}),
                  "indexers[2] has 1 elements");
}
#endif

#if !IS_FLOATING
TYPED_TEST(sums_wrap_without_carrying_into_neighbours)
{
    const value top = highest_of(TYPE), ones = stored_as(TYPE, -1);
    Tensor *self = TENSOR_OF(SHAPE(1, 8), ones, 0, top, 0, ones, ones, 0, 0);
    CALL(indexAdd, self, 0, LONGS(0), TENSOR_OF(SHAPE(1, 8), 1, 0, 1, 0, 1, 0, 0, ones));
    ASSERT_ELEMENTS(self, 0, 0, lowest_of(TYPE), 0, 0, ones, 0, ones);
    CALL(put, self, LONGS(5, 5), VECTOR(1, 1), true);
    ASSERT_ELEMENTS(self, 0, 0, lowest_of(TYPE), 0, 0, 1, 0, ones);
}
#endif

#if IS_TYPE(Short) || IS_TYPE(Float)
static void TYPED(check_gather_along_1)(shape table, layout l, shape s)
{
    Tensor *src = RANDOM(table, l, 0, 100), *result = POISONED(s, DENSE);
    LongTensor *index = random_tensor(OF(Long), s, DENSE, 0, table.size[1] - 1);
    value *want = test_alloc(count_of(s), sizeof *want);
    move_naively(GATHER, want, VALUES_OF(index), s, VALUES_OF(src), table, 1);
    CALL(gather, result, src, 1, index);
    ASSERT_VALUES(result, want, count_of(s), EXACT);
}

TYPED_TEST(gather_takes_enough_elements_to_fill_a_gpu)
{
    TYPED(check_gather_along_1)(SHAPE(3, 7, 101), NARROWED, SHAPE(3, on_cuda() ? 6000 : 60, 101));
}

TYPED_TEST(gather_along_the_rows_of_a_large_transposed_table)
{
    TYPED(check_gather_along_1)(SHAPE(350, 401), TRANSPOSED, SHAPE(350, 401));
}
#endif

#if IS_FLOATING
TYPED_TEST(sums_leave_the_sign_of_a_zero_beside_them)
{
    Tensor *self = VECTOR(-0.0, 1, 1, -0.0);
    CALL(indexAdd, self, 0, LONGS(1, 2), VECTOR(2, 3));
    const value *got = VALUES_OF(self);
    ck_assert(signbit(got[0]) && got[1] == 3 && got[2] == 4 && signbit(got[3]));
}

TYPED_TEST(repeatable_sums_take_runs_of_any_length)
{
    for (int length = 1; length <= 9; length += 2) {
        const shape table = SHAPE(2, length, 3), s = resized(table, 1, random_int(257, 700));
        Tensor *self = SUMMANDS(table, ANY_OUTPUT), *src = SUMMANDS(s, DENSE);
        LongTensor *index = random_tensor(OF(Long), s, ANY_OUTPUT, 0, length - 1);
        value *want = VALUES_OF(self);
        move_naively(ADD, VALUES_OF(src), VALUES_OF(index), s, want, table, 1);
        THSetDeterministic(true);
        CALL(scatterAdd, self, 1, index, src);
        THSetDeterministic(false);
        ASSERT_VALUES(self, want, count_of(table), EXACT);
    }
}

TYPED_TEST(sums_repeat_bit_for_bit_on_request)
{
    Tensor *src = RANDOM(SHAPE(3000, 5), DENSE, -1, 1), *sums[2];
    LongTensor *index = random_tensor(OF(Long), SHAPE(3000), DENSE, 0, 2);
    THSetDeterministic(true);
    for (int i = 0; i < 2; i++) {
        sums[i] = RANDOM(SHAPE(3, 5), DENSE, 0, 0);
        CALL(indexAdd, sums[i], 0, index, src);
    }
    THSetDeterministic(false);
    ASSERT_VALUES(sums[0], VALUES_OF(sums[1]), 15, EXACT);
}
#endif

#if IS_TYPE(Int)
TYPED_TEST(a_bad_slice_index_is_named_and_nothing_is_written)
{
    const int64_t counts[] = {1, 256, 257, 4096, 4097, 70000};
    for (volatile int i = 0; i < TH_COUNT_OF(counts); i++) {
        const shape s = SHAPE(counts[i], 2);
        value *list = random_wholes(counts[i], 0, 4);
        list[random_int(0, counts[i] - 1)] = i % 2 ? -1 : 5;
        const char *message = i % 2 ? "index -1 is out of range [0, 4]" : "index 5 is out of range [0, 4]";
        LongTensor *index = tensor_of(OF(Long), SHAPE(counts[i]), ANY_OUTPUT, list);
        Tensor *table = RANDOM(SHAPE(5, 2), ANY_OUTPUT, 1, 50), *slices = RANDOM(s, ANY_OUTPUT, 51, 100);
        const value *table_before = VALUES_OF(table), *slices_before = VALUES_OF(slices);

        ASSERT_RAISES(CALL(indexSelect, slices, table, 0, index), message);
        ck_assert_ptr_nonnull(strstr(THLastError(), "indexSelect"));
        ASSERT_RAISES(CALL(indexCopy, table, 0, index, slices), message);
        ASSERT_RAISES(CALL(indexAdd, table, 0, index, slices), message);
        ASSERT_RAISES(CALL(indexFill, table, 0, index, 0), message);
        ASSERT_VALUES(table, table_before, 10, EXACT);
        ASSERT_VALUES(slices, slices_before, count_of(s), EXACT);
    }
}

TYPED_TEST(a_bad_element_index_is_named_and_later_calls_work)
{
    const shape shapes[] = {SHAPE(2, 3), SHAPE(140, 600)};
    for (volatile int i = 0; i < TH_COUNT_OF(shapes); i++) {
        value *all = random_wholes(count_of(shapes[i]), 0, 2);
        all[count_of(shapes[i]) - 1] = INT64_MIN;
        LongTensor *index = tensor_of(OF(Long), shapes[i], DENSE, all);
        Tensor *table = RANDOM(shapes[i], DENSE, 0, 9), *values = RANDOM(shapes[i], DENSE, 0, 9);
        const char *message = "index -9223372036854775808 is out of range";
        ASSERT_RAISES(CALL(gather, values, table, 1, index), message);
        ASSERT_RAISES(CALL(scatter, table, 1, index, values), message);
        ASSERT_RAISES(CALL(scatterAdd, table, 1, index, values), message);
        ASSERT_RAISES(CALL(scatterFill, table, 1, index, 1), message);
        ASSERT_RAISES(CALL(take, values, table, index), message);
        ASSERT_RAISES(CALL(put, table, index, values, false), message);
    }
    Tensor *t = VECTOR(4, 5, 6), *result = EMPTY();
    ASSERT_RAISES(CALL(take, result, t, LONGS(-4)), "index -4 is out of range [-3, 2]");
    CALL(take, result, t, LONGS(-3, 2));
    ASSERT_ELEMENTS(result, 4, 6);
}

TYPED_TEST(shapes_that_do_not_fit_are_refused)
{
    Tensor *t = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4);
    LongTensor *wide = random_tensor(OF(Long), SHAPE(2, 3), DENSE, 0, 1);
    ASSERT_RAISES(CALL(indexSelect, EMPTY(), t, 2, LONGS(0)), "dimension 2");
    ASSERT_RAISES(CALL(indexFill, t, 0, wide, 1), "index");
    ASSERT_RAISES(CALL(indexCopy, t, 0, LONGS(0), t), "src");
    ASSERT_RAISES(CALL(gather, POISONED(SHAPE(2, 3), DENSE), t, 0, wide), "index");
    ASSERT_RAISES(CALL(gather, EMPTY(), t, 1, wide), "result");
    ASSERT_RAISES(CALL(scatter, t, 1, wide, t), "index of size [2 x 3] is larger than src");
    ASSERT_RAISES(CALL(scatterFill, t, 0, wide, 1), "index of size [2 x 3] is larger than self");
    ASSERT_RAISES(CALL(put, t, wide, t, false), "src");
    ASSERT_RAISES(CALL(take, t, EMPTY(), wide), "src");
    ASSERT_ELEMENTS(t, 1, 2, 3, 4);
}

TYPED_TEST(the_last_of_repeated_indices_wins_on_the_cpu)
{
    if (on_cuda())
        SKIP("any writer may win on a GPU");
    const int64_t rows = 40000;
    Tensor *self = POISONED(SHAPE(2, 3), DENSE), *src = RANDOM(SHAPE(rows, 3), DENSE, 0, 1000);
    value *list = random_wholes(rows, 0, 1);
    list[rows - 2] = 0;
    list[rows - 1] = 1;
    CALL(indexCopy, self, 0, tensor_of(OF(Long), SHAPE(rows), DENSE, list), src);
    ASSERT_VALUES(self, VALUES_OF(src) + (rows - 2) * 3, 6, EXACT);
}
#endif
