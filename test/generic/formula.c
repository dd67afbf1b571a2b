/* THFormula_apply and THCudaFormula_apply, computing in this type. */
#ifndef ONCE
#define ONCE

#include "core/formulas/formula.h"
#include "core/base/arg.h"

#if IN_THC
#define APPLY(...) THCudaFormula_apply(state, __VA_ARGS__)
#else
#define APPLY THFormula_apply
#endif

#define OPERAND(t) ((THOperand){t, (THType)KIND_OF(t).type})
#define INPUTS(...) (const THOperand[]){__VA_ARGS__}, TH_COUNT_OF(((const THOperand[]){__VA_ARGS__}))

static kind kind_of(THType type)
{
    return (kind){(th_type)type, !IN_THC};
}

static THType any_type(void)
{
    return (THType)random_int(0, TH_TYPE_COUNT - 1);
}

static THScalar scalar(th_type type, double number)
{
    return th_is_floating(type) ? (THScalar){.f = number} : (THScalar){.i = (int64_t)number};
}

static void apply(const char *name, th_type type, THOperand result, const THOperand *inputs, int count, double p,
                  double q)
{
    APPLY(THFormula_named(name), (THType)type, result, inputs, count, scalar(type, p), scalar(type, q));
}

static void assert_holds(THOperand t, const value *want, tolerance allowed)
{
    assert_values(__FILE__, __LINE__, kind_of(t.type), t.tensor, want, count_of(shape_of(t.tensor)), allowed);
}

/* What a copy makes of a value. */
static value converted(th_type to, th_type from, value v)
{
    if (th_is_floating(from) && !th_is_floating(to)) {
        const th_type limit = to == TH_Long ? TH_Long : TH_Int;
        v = isnan(v) ? 0 : fminl(fmaxl(truncl(v), lowest_of(limit)), highest_of(limit));
    }
    return stored_as(to, th_is_narrow(to) ? (float)v : v);
}

static value *values_in(th_type type, THOperand t)
{
    value *values = read_values(kind_of(t.type), t.tensor);
    for (int64_t i = 0; i < count_of(shape_of(t.tensor)); i++)
        values[i] = converted(type, (th_type)t.type, values[i]);
    return values;
}

/* Mostly values with too many digits for a narrow type, but so few that a `value` holds their products. */
static THOperand drawn(THType public_type, shape s, layout l)
{
    const th_type type = (th_type)public_type;
    const bool floating = th_is_floating(type);
    const value odd[] = {0, 0, 1, lowest_of(type), highest_of(type), floating ? NAN : 2, floating ? -INFINITY : 3};
    value *values = test_alloc(count_of(s), sizeof *values);
    for (int64_t i = 0; i < count_of(s); i++) {
        const value plain = (value)random_int(-8191, 8191) / (floating ? 64 : 1);
        values[i] = stored_as(type, random_int(0, 3) ? plain : odd[random_int(0, TH_COUNT_OF(odd) - 1)]);
    }
    return (THOperand){tensor_of(kind_of(public_type), s, l, values), public_type};
}

static THOperand poisoned(THType type, shape s, layout l)
{
    return (THOperand){poisoned_tensor(kind_of(type), s, l), type};
}

/* Formulas of each form whose results are exact. Only floating types have the last. */
typedef enum { LARGER, PRODUCT, AT_MOST, CHOICE, MAGNITUDE, CONSTANT, LEAKY } exact_formula;
static const struct {
    const char *name;
    int inputs;
} exact[] = {{"cmax", 2}, {"cmul", 2}, {"ccompare", 2}, {"where", 3}, {"abs", 1}, {"fill", 0}, {"prelu", 2}};

static value exact_result(exact_formula f, th_type type, value x, value y, value z)
{
    switch (f) {
    case LARGER:
        return isnan(x) || isnan(y) ? NAN : fmaxl(x, y);
    case PRODUCT:
        return th_is_floating(type) ? x * y : (value)(int64_t)((__int128)x * (__int128)y);
    case AT_MOST:
        return x <= y;
    case CHOICE:
        return x != 0 ? y : z;
    case MAGNITUDE:
        return fabsl(x);
    case CONSTANT:
        return 100;
    default:
        return x > 0 ? x : x * y;
    }
}

static void check(exact_formula f, th_type type, THOperand result, const THOperand in[3])
{
    value *want = values_in(type, in[0]);
    const value *y = values_in(type, in[1]), *z = values_in(type, in[2]);
    for (int64_t i = 0; i < count_of(shape_of(in[0].tensor)); i++)
        want[i] =
            converted((th_type)result.type, type, converted(type, type, exact_result(f, type, want[i], y[i], z[i])));
    apply(exact[f].name, type, result, in, exact[f].inputs, 100, TH_LESS | TH_EQUAL);
    assert_holds(result, want, EXACT);
}

static exact_formula any_exact_formula(th_type type)
{
    return (exact_formula)random_int(0, th_is_floating(type) ? LEAKY : CONSTANT);
}

/* A header that the caller owns, for a vector over any memory. */
typedef struct {
    th_storage storage;
    th_tensor tensor;
} header;

static THOperand laid_over(header *h, THOperand owner, THType type, const int64_t *size, const int64_t *stride)
{
    const th_tensor *t = owner.tensor;
    h->storage = (th_storage){.data = t->storage->data + t->storageOffset * th_width((th_type)owner.type),
                              .size = (*size - 1) * *stride + 1};
#if IN_THC
    h->storage.device = t->storage->device;
#endif
    h->tensor = (th_tensor){(int64_t *)size, (int64_t *)stride, 1, &h->storage, 0, 1, 0};
    return (THOperand){&h->tensor, type};
}

/* A view of shape `s` whose dimensions lie in any order, with rows that may be cut from longer ones. An input may also
 * repeat along any dimensions. */
static THOperand rearranged(THType type, shape s, bool is_input)
{
    shape whole = s;
    int place[TH_MAX_RANK] = {0};
    const bool permutes = random_int(0, 2) == 0, cuts = random_int(0, 2) == 0, repeats = is_input && random_int(0, 1);
    for (int d = 0; d < s.rank; d++) {
        const int other = permutes ? (int)random_int(0, d) : d;
        place[d] = place[other];
        place[other] = d;
    }
    for (int d = 0; d < s.rank; d++)
        whole.size[place[d]] = s.size[d];
    whole.size[s.rank - 1] += cuts ? random_int(1, 8) : 0;
    const th_tensor *owner = (is_input ? drawn(type, whole, DENSE) : poisoned(type, whole, DENSE)).tensor;

    int64_t *size = test_alloc(s.rank, sizeof *size), *stride = test_alloc(s.rank, sizeof *stride);
    for (int d = 0; d < s.rank; d++) {
        size[d] = s.size[d];
        stride[d] = repeats && random_int(0, 1) ? 0 : owner->stride[place[d]];
    }
    th_tensor *view = test_alloc(1, sizeof *view);
    *view = (th_tensor){size, stride, s.rank, owner->storage, owner->storageOffset + (cuts && random_int(0, 1)), 1, 0};
    return (THOperand){view, type};
}

/* Of up to about `count` elements, with sizes that are often round. */
static shape uneven_shape(double count)
{
    shape s = {.rank = (int)random_int(1, 5)};
    for (int d = 0; d < s.rank; d++) {
        const double bits = log2(count) * (d == s.rank - 1 ? 1 : random_real(0, 2.0 / (s.rank - d + 1)));
        s.size[d] = (int64_t)fmax(exp2(random_int(0, 1) ? floor(bits) : bits), 1);
        count = fmax(count / (double)s.size[d], 1);
    }
    return s;
}

TEST(a_formula_is_found_only_by_its_whole_name)
{
    ck_assert(THFormula_named("exp") && THFormula_named("exp") != THFormula_named("expm1"));
    ck_assert(!THFormula_named("ex") && !THFormula_named(""));
    ASSERT_RAISES(THFormula_named(NULL), "name is NULL");
}

TEST(a_refused_formula_leaves_the_result_alone)
{
    const THOperand r = {LONGS(7), TH_TYPE_LONG}, x = {BYTES(1, 2), TH_TYPE_BYTE}, y = {LONGS(1, 2), TH_TYPE_LONG};
    const THOperand absent = {NULL, TH_TYPE_LONG}, unknown = {x.tensor, (THType)TH_TYPE_COUNT};
    ASSERT_RAISES(apply("no such row", TH_Long, r, INPUTS(x), 0, 0), "formula is NULL");
    ASSERT_RAISES(apply("cmul", TH_Long, r, INPUTS(x), 0, 0), "cmul takes 2 inputs, not 1");
    ASSERT_RAISES(apply("abs", TH_Long, r, &x, -1, 0, 0), "abs takes 1 input, not -1");
    ASSERT_RAISES(apply("abs", TH_Long, r, NULL, 1, 0, 0), "inputs is NULL");
    ASSERT_RAISES(apply("abs", TH_Long, absent, INPUTS(x), 0, 0), "result is NULL");
    ASSERT_RAISES(apply("cmul", TH_Long, r, INPUTS(x, absent), 0, 0), "inputs[1] is NULL");
    ASSERT_RAISES(apply("cmul", TH_Long, r, INPUTS(x, unknown), 0, 0), "inputs[1] has the unknown type");
    ASSERT_RAISES(apply("abs", TH_Long, unknown, INPUTS(x), 0, 0), "result has the unknown type");
    ASSERT_RAISES(APPLY(THFormula_named("abs"), (THType)-1, r, &x, 1, (THScalar){0}, (THScalar){0}), "unknown type -1");
    ASSERT_RAISES(apply("cmul", TH_Long, r, INPUTS(x, r), 0, 0), "must have as many elements");
    ASSERT_RAISES(apply("exp", TH_Long, r, INPUTS(x), 0, 0), "is for floating types");
    ASSERT_RAISES(apply("cbitand", TH_Float, r, INPUTS(x, y), 0, 0), "is for integer types");
    ASSERT_RAISES(apply("masked_fill", TH_Long, r, INPUTS(x, y), 0, 0), "must be Byte");
    ASSERT_RAISES(apply("compare", TH_Float, r, INPUTS(x), 0, NAN), "set of outcomes");
    ASSERT_RAISES(apply("ccompare", TH_Long, r, INPUTS(x, y), 0, 16), "set of outcomes");
    ASSERT_RAISES(apply("mvlgamma", TH_Float, r, INPUTS(x), 1e30, 0), "must be from 1 to 2^20");
    assert_holds(r, VALUES(7), EXACT);
    ASSERT_SHAPE(r.tensor, SHAPE(1));
}

TEST(operands_of_different_widths_may_share_memory)
{
    enum { COUNT = 3000 };
    static const int64_t count = COUNT, one = 1;
    for (int narrows = 0; narrows < 2; narrows++) {
        header h;
        const THOperand wide = poisoned(TH_TYPE_DOUBLE, SHAPE(COUNT), DENSE),
                        source = drawn(TH_TYPE_SHORT, SHAPE(COUNT), DENSE);
        const THOperand narrow = laid_over(&h, wide, TH_TYPE_SHORT, &count, &one);
        apply("add", TH_Short, narrows ? wide : narrow, INPUTS(source), 0, 0);
        apply("add", TH_Float, narrows ? narrow : wide, INPUTS(narrows ? wide : narrow), 0, 0);
        assert_holds(narrows ? narrow : wide, values_in(TH_Short, source), EXACT);
    }
}

#define TAKES_ALL(type) true
#define TAKES_FLOATS(type) th_is_floating(type)
#define TAKES_INTEGERS(type) !th_is_floating(type)

/* pointwise.c holds each formula in one type to its reference, so that is what mixed types are held to here. */
static void check_beside_unmixed(const THFormula *row, th_type type)
{
    const shape s = SHAPE(3, 21);
    const THType other = type == TH_Double ? TH_TYPE_FLOAT : TH_TYPE_DOUBLE;
    THOperand mixed[3], plain[3];
    for (int k = 0; k < row->inputs; k++) {
        const bool is_mask = row->is_masked && k == 1;
        const THType given = is_mask ? TH_TYPE_BYTE : any_type(), own = is_mask ? TH_TYPE_BYTE : (THType)type;
        mixed[k] = (THOperand){random_tensor(kind_of(given), s, ANY_INPUT, 0, is_mask ? 1 : 3), given};
        plain[k] = (THOperand){tensor_of(kind_of(own), s, DENSE, values_in((th_type)own, mixed[k])), own};
    }
    const THOperand got = poisoned(other, s, ANY_OUTPUT),
                    want = poisoned(row->is_test ? TH_TYPE_BYTE : (THType)type, s, DENSE);
    apply(row->name, type, got, mixed, row->inputs, 3, 5);
    apply(row->name, type, want, plain, row->inputs, 3, 5);
    /* Two compilations of a formula may fuse its products differently. */
    const double ulps = (double)(4 * fmaxl(epsilon_of(type), epsilon_of((th_type)other)) / epsilon_of((th_type)other));
    assert_holds(got, values_in(TH_Double, want), th_is_floating(type) ? WITHIN(ulps, 8) : EXACT);
}

#endif

TYPED_TEST(converts_from_every_type_and_to_every_type)
{
    for (int from = 0; from < TH_TYPE_COUNT; from++) {
        for (int to = 0; to < TH_TYPE_COUNT; to++) {
            const shape s = SHAPE(43);
            const THOperand x = drawn((THType)from, s, DENSE), y = drawn((THType)to, s, DENSE);
            check(PRODUCT, TYPE, poisoned((THType)to, s, DENSE), (THOperand[]){x, y, y});
            check(CHOICE, TYPE, poisoned((THType)to, s, DENSE), (THOperand[]){y, x, x});
        }
    }
}

TYPED_TEST(mixes_types_in_any_layout)
{
    for (int trial = 0; trial < 120; trial++) {
        const shape s = trial % 4 ? random_shape(4, 6) : random_shape(2, 50);
        THOperand in[3];
        for (int k = 0; k < 3; k++)
            in[k] = drawn(any_type(), s, ANY_INPUT);
        check(any_exact_formula(TYPE), TYPE, poisoned(any_type(), s, ANY_OUTPUT), in);
    }
}

/* The largest give a block of the GPU several tiles. */
TYPED_TEST(operands_may_be_permuted_cut_and_repeated)
{
    for (int trial = 0; trial < (on_cuda() ? 60 : 8); trial++) {
        const shape s = uneven_shape(trial == 59 && IS_TYPE(Double) ? 3e6 : exp2(random_real(6, on_cuda() ? 15 : 12)));
        THOperand in[3];
        for (int k = 0; k < 3; k++)
            in[k] = rearranged(trial % 4 == 3 ? any_type() : (THType)TYPE, s, true);
        const exact_formula f = any_exact_formula(TYPE);
        const THType type = f == AT_MOST ? TH_TYPE_BYTE : (THType)TYPE;
        check(f, TYPE, trial % 3 ? poisoned(type, s, DENSE) : rearranged(type, s, false), in);

        Tensor *copy = rearranged((THType)TYPE, s, false).tensor, *source = rearranged((THType)TYPE, s, true).tensor;
        CALL(copy, copy, source);
        ASSERT_VALUES(copy, VALUES_OF(source), count_of(s), EXACT);
    }
}

/* Those of a vector, of the CPU's buffers, of a block, and of the CPU's threads. */
TYPED_TEST(mixes_types_either_side_of_each_size_that_matters)
{
    const int64_t sizes[] = {2, 4, 8, 16, 32, 256, 512, 1024, 2048, IS_TYPE(Half) ? 65536 : 64};
    for (int i = 0; i < 3 * TH_COUNT_OF(sizes); i++) {
        const shape s = SHAPE(sizes[i / 3] + i % 3 - 1);
        THOperand in[3];
        for (int k = 0; k < 3; k++)
            in[k] = drawn(any_type(), s, random_int(0, 2) ? DENSE : OFFSET);
        check(PRODUCT, TYPE, poisoned(any_type(), s, DENSE), in);
        check(CHOICE, TYPE, poisoned(any_type(), s, OFFSET), in);
    }
}

TYPED_TEST(any_input_may_be_the_result)
{
    for (int trial = 0; trial < 30; trial++) {
        const shape s = SHAPE(2, random_int(1, 300));
        THOperand in[3];
        for (int k = 0; k < 3; k++)
            in[k] = drawn(any_type(), s, ANY_OUTPUT);
        check(trial % 2 ? CHOICE : any_exact_formula(TYPE), TYPE, in[trial % 3], in);
    }
}

TYPED_TEST(a_byte_condition_chooses_between_two_tensors)
{
    for (int trial = 0; trial < 12; trial++) {
        const shape s = SHAPE(3, random_int(1, 100));
        const THOperand in[] = {drawn(TH_TYPE_BYTE, s, ANY_INPUT), drawn((THType)TYPE, s, ANY_OUTPUT),
                                drawn((THType)TYPE, s, ANY_INPUT)};
        check(CHOICE, TYPE, trial % 2 ? in[1] : poisoned((THType)TYPE, s, ANY_OUTPUT), in);
    }
}

/* The sizes and strides are in memory that cannot be written. */
TYPED_TEST(headers_that_the_caller_owns_are_only_read_and_may_broadcast)
{
    static const int64_t count = 700, one = 1, zero = 0;
    for (int type = 0; type < TH_TYPE_COUNT; type++) {
        header h[2];
        const THOperand single = laid_over(&h[0], drawn((THType)type, SHAPE(1), DENSE), (THType)type, &count, &zero);
        const THOperand result =
            laid_over(&h[1], poisoned((THType)TYPE, SHAPE(count), DENSE), (THType)TYPE, &count, &one);
        const THOperand x = drawn(any_type(), SHAPE(count), DENSE);
        check(PRODUCT, TYPE, result, (THOperand[]){x, single, x});
        check(LARGER, TYPE, result, (THOperand[]){single, x, x});
    }
}

TYPED_TEST(the_result_takes_the_shape_of_the_first_input)
{
    const THOperand result = {empty_tensor(OF(Short)), TH_TYPE_SHORT}, y = {BYTES(1, 0, 1, 2), TH_TYPE_BYTE};
    Tensor *x = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4);
    apply("cadd", TYPE, result, INPUTS(OPERAND(x), y), 10, 0);
    ASSERT_SHAPE(result.tensor, SHAPE(2, 2));
    assert_holds(result, VALUES(11, 2, 13, 24), EXACT);
}

TYPED_TEST(every_formula_takes_mixed_types)
{
#define POINTWISE(name, form, types, value) \
    if (TAKES_##types(TYPE))                \
        check_beside_unmixed(THFormula_named(#name), TYPE);
#include "core/formulas/pointwise.def"
#undef POINTWISE
}

#if IS_NARROW
TYPED_TEST(inputs_and_the_value_are_rounded_but_scalars_are_not)
{
    const double last_place = (double)epsilon_of(TYPE), near_one = 1 + last_place / 4;
    const THOperand r = poisoned(TH_TYPE_FLOAT, SHAPE(1), DENSE), x = {VECTOR_OF(OF(Float), near_one), TH_TYPE_FLOAT};
    apply("add", TYPE, r, INPUTS(x), -1, 0);
    assert_holds(r, VALUES(0), EXACT);
    apply("add", TYPE, r, INPUTS(x), last_place / 4, 0);
    assert_holds(r, VALUES(1), EXACT);
    apply("add", TYPE, r, INPUTS(x), -near_one, 0);
    assert_holds(r, VALUES(-last_place / 4), EXACT);
    Tensor *one = VECTOR(1);
    apply("add", TYPE, OPERAND(one), INPUTS(OPERAND(one)), -near_one, 0);
    ASSERT_ELEMENTS(one, -last_place / 4);
}
#endif

#if IS_FLOATING
/* The C library's pow gives infinity and 0 for these. */
TYPED_TEST(a_power_of_one_half_is_the_square_root)
{
    const THOperand r = poisoned((THType)TYPE, SHAPE(2), DENSE), x = {VECTOR_OF(OF(Half), -INFINITY, 4), TH_TYPE_HALF};
    apply("pow", TYPE, r, INPUTS(x), 0.5, 0);
    assert_holds(r, VALUES(NAN, 2), EXACT);
    apply("pow", TYPE, r, INPUTS(x), -0.5, 0);
    assert_holds(r, VALUES(NAN, 0.5), EXACT);
}
#endif
