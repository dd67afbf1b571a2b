/* Each row of lib/THX/programs/patterns.def: it fires, its near misses do not, and all give what the plain run does. */
#include "THX/support/programs.h"

enum { BATCH = 2, HEADS = 4, LENGTH = 6, SIZE = 6 };

/* Of x [BATCH x HEADS x LENGTH x SIZE]. Variant 0 and those below it are the pattern, and those above just miss it. */
typedef THXTensor *spelling(THXScope *s, THXTensor *x, int variant);

static THXTensor *weight_of(const THXTensor *x, shape sizes)
{
    return x_random(THXTensor_type(x), sizes, DENSE, 0.5, 1.5);
}

static void assert_close(const THXTensor *got, const THXTensor *want, const char *what)
{
    if (THXTensor_type(want) == THX_BFLOAT16 || THXTensor_type(want) == THX_HALF)
        ASSERT_X_IS(EVAL(all, EVAL(isclose, got, want, 0.03, 0.03, false), NULL, 0, false), THX_BOOL, RANK_0, 1);
    else
        assert_alike(got, want, what);
}

/* A prepared run of the pattern makes `calls` calls, none of them of `part`, which a near miss keeps. */
static void check(spelling *spell, THXType type, int first, int last, const char *part, int calls)
{
    for (int variant = first; variant <= last; variant++) {
        char what[64];
        snprintf(what, sizeof what, "%s, variant %d", part, variant);
        THXScope *s = THXScope_new();
        THXTensor *x = x_random(type, SHAPE(BATCH, HEADS, LENGTH, SIZE), DENSE, -2, 2);
        OK(THXProgram_beginRecording(NULL, LIST(x)));
        THXProgram *program = ended(s, LIST(spell(s, x, variant)));
        THXProgram_usePasses(program, THX_USUAL_PASSES | THX_PASS_FREEZE);
        const int parts = calls_in(program, LIST(x), part), all = calls_in(program, LIST(x), "all");
        ck_assert_msg(variant > 0 ? parts > 0 : parts == 0 && all == calls, "%s: %d of %d calls", what, parts, all);
        x = x_random(type, x_shape(x), DENSE, -2, 2);
        const THXTensor *got[] = {replayed(program, LIST(x)), replayed(program, LIST(x))};
        THXProgram_usePasses(program, 0);
        for (int i = 0; i < 2; i++)
            assert_close(got[i], replayed(program, LIST(x)), what);
        THXProgram_free(program);
        THXScope_free(s);
    }
}

static THXTensor *copy(THXScope *s, THXTensor *x, int variant)
{
    x = thx_dropout(s, thx_div_scalar(s, x, 1), 0.5, false);
    return thx_neg(s,
                   thx_mul_scalar(s, variant == 2 ? thx_to(s, x, THX_LONG, device) : x, variant == 1 ? 1.0000001 : 1));
}

THX_TEST(a_factor_of_one_and_dropout_in_evaluation_go)
{
    check(copy, THX_FLOAT, 0, 2, "mul_scalar", 1);
}

/* Norms. */

static THXTensor *rms(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *own = variant == 4 ? thx_neg(s, x) : x;
    THXTensor *squares = variant == -1 ? thx_mul(s, own, own) : thx_pow_scalar(s, own, variant == 1 ? 4 : 2);
    THXTensor *spread = thx_add_scalar(s, thx_mean(s, squares, THX_DIMS(variant == 2 ? 2 : 3), true, THX_AUTO), 1e-3);
    if (variant == 4)
        thx_add_scalar_(s, own, 1);
    THXTensor *y = variant == -2 ? thx_div(s, x, thx_sqrt(s, spread))
                                 : thx_mul(s, thx_rsqrt(s, spread), variant == 3 ? thx_transpose(s, x, 2, 3) : own);
    return thx_mul(s, variant == 5 ? spread : weight_of(x, SHAPE(SIZE)), y);
}

static THXTensor *widened_rms(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *y = rms(s, thx_to(s, x, variant ? THX_HALF : THX_FLOAT, device), 0);
    return thx_mul_scalar(s, thx_to(s, y, THXTensor_type(x), device), 0.5);
}

static THXTensor *layer(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *y = rms(s, thx_sub(s, x, thx_mean(s, x, THX_DIMS(variant == 1 ? -2 : -1), true, THX_AUTO)), 0);
    return thx_add(s, y, weight_of(x, variant == 2 ? SHAPE(LENGTH, 1) : variant == 3 ? SHAPE(1) : SHAPE(SIZE)));
}

static THXTensor *native_layer(THXScope *s, THXTensor *x, int variant)
{
    const __auto_type y = thx_native_layer_norm(s, x, THX_DIMS(SIZE), NULL, NULL, 1e-5);
    return variant ? thx_add(s, y.result, y.mean) : y.result;
}

THX_TEST(norms_are_fused)
{
    check(rms, THX_DOUBLE, -2, 5, "mean", 1);
    check(widened_rms, THX_BFLOAT16, 0, 1, "to", 2);
    check(layer, THX_FLOAT, 0, 3, "add", 1);
    check(native_layer, THX_FLOAT, 0, 1, "native_layer_norm", 1);
}

/* Activations. */

static THXTensor *gelu(THXScope *s, THXTensor *x, int variant)
{
    const double cubic = variant == 1 ? 0.0447 : 0.044715, slope = variant == 2 ? 0.79788456 : sqrt(2 / M_PI);
    THXTensor *curve = NULL;
    if (variant == -1)
        curve = thx_erf(s, thx_div_scalar(s, x, M_SQRT2));
    else if (variant == -2)
        curve = thx_tanh(s, thx_mul(s, thx_mul_scalar(s, x, slope),
                                    thx_add_scalar(s, thx_mul(s, thx_mul_scalar(s, x, cubic), x), 1)));
    else
        curve = thx_tanh(s, thx_mul_scalar(s, thx_add(s, x, thx_mul_scalar(s, thx_pow_scalar(s, x, 3), cubic)), slope));
    return thx_mul(s, thx_add_scalar(s, curve, 1), thx_mul_scalar(s, x, 0.5));
}

static THXTensor *gated(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *other = weight_of(variant == 2 ? thx_empty(s, NULL, 0, THX_FLOAT, device) : x, SHAPE(LENGTH, 1));
    THXTensor *gate = variant == -1 ? thx_gelu(s, x, "tanh")
                                    : thx_mul(s, thx_sigmoid(s, variant == 1 ? thx_select(s, x, 0, 0) : x), x);
    return thx_mul(s, other, gate);
}

THX_TEST(activations_are_fused)
{
    check(gelu, THX_DOUBLE, -2, 2, "mul", 1);
    check(gated, THX_DOUBLE, -1, 2, "mul", 1);
}

/* Products and convolutions. */

static THXTensor *affine(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *w = weight_of(x, SHAPE(SIZE, SIZE)), *batch = thx_flatten(s, x, 0, 1);
    THXTensor *y = variant == -1   ? thx_linear(s, x, w, NULL)
                   : variant == -2 ? thx_mm(s, thx_flatten(s, x, 0, 2), w)
                   : variant == -3 ? thx_bmm(s, batch, thx_expand(s, w, THX_DIMS(BATCH * HEADS, -1, -1)))
                   : variant == 1  ? thx_bmm(s, batch, batch)
                   : variant == 2  ? thx_linear(s, x, w, weight_of(x, SHAPE(SIZE)))
                                   : thx_matmul(s, x, variant == 3 ? x : w);
    return thx_add(s, weight_of(x, variant == 4 ? SHAPE(SIZE, 1) : SHAPE(SIZE)), y);
}

static THXTensor *normalized(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *w = variant == 1 ? thx_narrow(s, x, 0, 0, 1) : weight_of(x, SHAPE(HEADS, HEADS, 3, 3)), *v[5];
    for (int i = 0; i < 5; i++)
        v[i] = variant == -1 && i < 3 ? NULL : weight_of(x, SHAPE(variant == 1 ? 1 : HEADS));
    THXTensor *y =
        variant == 0 || variant == 2
            ? thx_convolution(s, x, w, v[0], THX_DIMS(2), THX_DIMS(1), NULL, 0, variant == 2, NULL, 0, 1)
            : thx_conv2d(s, variant == 3 ? thx_select(s, x, 0, 0) : x, w, v[0], NULL, 0, NULL, 0, NULL, 0, 1);
    return thx_native_batch_norm_no_training(s, y, v[1], v[2], v[3], v[4], 0.1, 1e-2).result;
}

THX_TEST(a_bias_or_a_batch_norm_joins_the_product_before_it)
{
    check(affine, THX_FLOAT, -3, 4, "add", 1);
    check(normalized, THX_DOUBLE, -1, 3, "native_batch_norm_no_training", 1);
}

static THXTensor *ended_convolution(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *w = weight_of(x, SHAPE(HEADS, HEADS, 3, 3)), *images = variant == 1 ? thx_select(s, x, 0, 0) : x;
    THXTensor *y = variant % 2
                       ? thx_conv2d(s, images, w, NULL, NULL, 0, THX_DIMS(1), NULL, 0, 1)
                       : thx_convolution(s, x, w, NULL, NULL, 0, THX_DIMS(1), NULL, 0, variant == 2, NULL, 0, 1);
    if (variant == -4)
        return thx_relu_(s, thx_add_(s, y, x));
    if (variant >= -1)
        y = thx_add(s, variant == 3 ? weight_of(x, SHAPE(SIZE)) : images, y);
    return thx_relu(s, y);
}

THX_TEST(an_addition_and_a_relu_join_the_convolution_before_them)
{
    check(ended_convolution, THX_DOUBLE, -4, 3, "relu", 1);
}

/* One row of x, as wide as a GPU's kernel likes it, or with `is_miss` two. */
static THXTensor *row_of(THXScope *s, THXTensor *x, bool is_miss)
{
    return thx_narrow(s, thx_view(s, x, THX_DIMS(-1, 4 * SIZE)), 0, 1, 1 + is_miss);
}

static THXTensor *projected(THXScope *s, THXTensor *x, int64_t columns, bool has_bias)
{
    THXTensor *w = x_random(THXTensor_type(x), SHAPE(columns, 4 * SIZE), DENSE, -0.2, 0.2);
    return thx_linear(s, x, w, has_bias ? weight_of(x, SHAPE(columns)) : NULL);
}

static THXTensor *siblings(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *g = variant == 2 ? NULL : weight_of(x, SHAPE(4 * SIZE));
    THXTensor *y = thx_rms_norm(s, row_of(s, x, variant == 1), THX_DIMS(4 * SIZE), g, variant == -1 ? NAN : 0.5);
    THXTensor *q = projected(s, y, 8, variant == -1), *k = projected(s, y, 3, false), *v = projected(s, y, 5, true);
    return thx_cat(s, LIST(v, thx_narrow(s, q, 1, 2, 4), k), 1);
}

static THXTensor *feed_forward(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *row = row_of(s, x, variant == 1), *g = weight_of(x, SHAPE(4 * SIZE));
    THXTensor *y = variant == -1 ? row : thx_rms_norm(s, row, THX_DIMS(4 * SIZE), g, 0.5);
    THXTensor *other = variant == 2 ? thx_rms_norm(s, row, THX_DIMS(4 * SIZE), g, 0.25) : y;
    THXTensor *gate = projected(s, y, 4 * SIZE, true), *up = projected(s, other, variant == 3 ? 1 : 4 * SIZE, false);
    return thx_add(s, row, projected(s, thx_swiglu(s, gate, up), 4 * SIZE, variant == -1));
}

THX_TEST(products_with_one_row_take_in_the_norm_the_gate_and_the_residual)
{
    check(siblings, THX_FLOAT, -1, 2, "linear", 2);
    check(siblings, THX_BFLOAT16, 0, 0, "linear", 2);
    check(feed_forward, THX_FLOAT, -1, 3, "swiglu", 2);
}

THX_TEST(a_projection_does_not_join_one_before_a_write_to_its_weight)
{
    THXScope *s = THXScope_new();
    THXTensor *x = x_random(THX_FLOAT, SHAPE(1, 8), DENSE, -2, 2), *g = weight_of(x, SHAPE(8));
    THXTensor *w = weight_of(x, SHAPE(8, 8)), *u = weight_of(x, SHAPE(8, 8));
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *first = thx_linear(s, thx_rms_norm(s, x, THX_DIMS(8), g, 0.5), w, NULL);
    thx_copy(s, u, first);
    THXProgram *program = ended(s, LIST(thx_linear(s, thx_rms_norm(s, x, THX_DIMS(8), g, 0.5), u, NULL)));
    ck_assert_int_eq(calls_in(program, LIST(x), "projection"), 2);
    THXProgram_free(program);
    THXScope_free(s);
}

/* Attention. */

static THXTensor *rotary(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *turns = weight_of(x, SHAPE(LENGTH, SIZE / 2)), *halves[2];
    THXTensor *angles = thx_cat(s, LIST(turns, variant == 1 ? thx_exp(s, turns) : turns), 1);
    if (variant == 2)
        angles = thx_t(s, angles);
    x = thx_transpose(s, thx_view(s, x, THX_DIMS(BATCH, LENGTH, HEADS, SIZE)), 1, 2);
    thx_chunk(s, halves, 2, x, 2, -1);
    THXTensor *turned = thx_cat(s, LIST(thx_neg(s, halves[variant != 3]), halves[variant == 3]), -1);
    return thx_add(s, thx_mul(s, turned, thx_sin(s, angles)), thx_mul(s, thx_cos(s, angles), x));
}

static THXTensor *in_parts(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *q = thx_flatten(s, thx_mul_scalar(s, x, 0.5), 0, 1), *v = thx_flatten(s, x, 0, 1);
    THXTensor *k = thx_flatten(s, thx_mul_scalar(s, thx_transpose(s, x, 2, 3), 0.25), 0, 1);
    THXTensor *scores = thx_view(s, thx_bmm(s, q, k), THX_DIMS(BATCH, HEADS, LENGTH, LENGTH));
    THXTensor *mask = weight_of(x, SHAPE(LENGTH, LENGTH));
    thx_fill(s, thx_select(s, mask = thx_clone(s, mask), 0, 1), -INFINITY);
    if (variant != -1)
        scores = thx_add(s, scores, mask);
    THXTensor *weights = thx_softmax(s, scores, variant == 1 ? 2 : 3, THX_AUTO);
    THXTensor *sees = thx_any(s, thx_logical_not(s, thx_eq_scalar(s, scores, -INFINITY)), THX_DIMS(-1), true);
    if (variant != 2)
        weights =
            thx_where(s, thx_logical_not(s, sees), thx_full_like(s, weights, variant == 3, THX_AUTO, device), weights);
    return thx_bmm(s, thx_flatten(s, weights, 0, 1), v);
}

static THXTensor *grouped(THXScope *s, THXTensor *x, int variant)
{
    THXTensor *few = thx_unsqueeze(s, thx_narrow(s, x, 1, 1, 2), variant == 1 ? 1 : 2);
    THXTensor *many = thx_flatten(s, thx_expand(s, few, THX_DIMS(BATCH, 2, 2, LENGTH, SIZE)), 1, 2);
    return thx_scaled_dot_product_attention(s, x, many, variant == 2 ? x : many, NULL, 0, true, false);
}

THX_TEST(attention_is_fused)
{
    check(rotary, THX_FLOAT, 0, 3, "neg", 1);
    check(in_parts, THX_DOUBLE, -1, 3, "bmm", 1);
    check(grouped, THX_FLOAT, 0, 2, "clone", 1);
}

THX_TEST(a_constant_mask_that_is_causal_or_hides_nothing_goes)
{
    for (int variant = 0; variant < 32; variant++) {
        THXScope *s = THXScope_new();
        THXTensor *x = x_random(variant & 16 ? THX_HALF : THX_DOUBLE, SHAPE(BATCH, HEADS, LENGTH, SIZE), DENSE, -2, 2);
        const int queries = variant & 1 ? LENGTH : 3, diagonal = (int[]){0, LENGTH, 1, -1}[variant / 4 % 4];
        OK(THXProgram_beginRecording(NULL, LIST(x)));
        THXTensor *mask = thx_tril(s, thx_ones(s, THX_DIMS(queries, LENGTH), THX_BOOL, device), diagonal);
        if (variant & 2)
            mask = thx_log(s, thx_to(s, mask, THXTensor_type(x), device));
        mask = thx_expand(s, mask, THX_DIMS(BATCH, 1, -1, -1));
        THXTensor *y =
            thx_scaled_dot_product_attention(s, thx_narrow(s, x, 2, 0, queries), x, x, mask, 0, false, false);
        THXProgram *program = ended(s, &y, 1);
        for (int round = 0; round < 3; round++)
            assert_close(replayed(program, LIST(x)), y, "attention");
        char *text = NULL;
        OK(THXProgram_formatPrepared(&text, program, NULL, LIST(x)));
        ck_assert_msg((strstr(text, "none, 0, true") != NULL) == (diagonal == 0), "%s", text);
        ck_assert_msg((strstr(text, "none, 0, false") != NULL) == (diagonal == LENGTH), "%s", text);
        THFree(text);
        THXProgram_free(program);
        THXScope_free(s);
    }
}

THX_TEST(nothing_is_fused_where_results_must_repeat)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXProgram *program = ended(s, LIST(thx_mul(s, x, thx_sigmoid(s, x))));
    for (int repeats = 1; repeats >= 0; repeats--) {
        THXSetDeterministic(repeats);
        ck_assert_int_eq(calls_in(program, LIST(x), "sigmoid"), repeats);
    }
    THXProgram_free(program);
    THXScope_free(s);
}
