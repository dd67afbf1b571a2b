/* The passes over products and attention's heads, which are for GPUs: each fires, its near misses do not, and all give
 * what the plain run does. */
#include "THX/support/programs.h"

enum { BATCH = 2, LENGTH = 5, HEADS = 2, SIZE = 8, WIDTH = HEADS * SIZE, MOST_OUTPUTS = 3 };

/* Of x [BATCH x LENGTH x WIDTH]. Variant 0 and those below it are taken, and those above just miss. */
typedef void spelling(THXScope *s, THXTensor **outputs, THXTensor *x, int variant);

static THXTensor *weight_of(const THXTensor *x, shape sizes)
{
    return x_random(THXTensor_type(x), sizes, DENSE, -0.5, 0.5);
}

static THXTensor *layer(THXScope *s, THXTensor *x, int64_t width, bool has_bias)
{
    return thx_linear(s, x, weight_of(x, SHAPE(width, WIDTH)), has_bias ? weight_of(x, SHAPE(width)) : NULL);
}

static THXTensor *heads_of(THXScope *s, THXTensor *x)
{
    return thx_transpose(s, thx_view(s, x, THX_DIMS(BATCH, LENGTH, -1, SIZE)), 1, 2);
}

/* On a GPU a prepared run calls `op` that many times, and a near miss calls it more often. */
static void check(spelling *spell, THXType type, int first, int last, const char *op, int calls)
{
    for (int variant = first; variant <= last; variant++) {
        THXScope *s = THXScope_new();
        THXTensor *x = x_random(type, SHAPE(BATCH, LENGTH, WIDTH), DENSE, -1, 1), *outputs[MOST_OUTPUTS + 1] = {NULL};
        OK(THXProgram_beginRecording(NULL, LIST(x)));
        spell(s, outputs, x, variant);
        int count = 0;
        while (outputs[count])
            count++;
        THXProgram *program = ended(s, outputs, count);
        THXProgram_usePasses(program, THX_USUAL_PASSES | THX_PASS_FREEZE);
        const int made = calls_in(program, LIST(x), op);
        ck_assert_msg(device == THX_CPU || (variant > 0 ? made > calls : made == calls), "variant %d calls %s %d times",
                      variant, op, made);
        x = x_random(type, x_shape(x), DENSE, -1, 1);
        THXTensor *results[2][MOST_OUTPUTS] = {{NULL}};
        for (int plain = 0; plain < 2; plain++) {
            OK(THXProgram_run(program, results[plain], count, NULL, LIST(x)));
            THXProgram_usePasses(program, 0);
        }
        const double share = type == THX_BFLOAT16 ? 0.03 : 1e-5;
        for (int i = 0; i < count; i++) {
            const THXTensor *close = EVAL(isclose, x_own(results[0][i]), x_own(results[1][i]), share, share, false);
            ASSERT_X_IS(EVAL(all, close, NULL, 0, false), THX_BOOL, RANK_0, 1);
        }
        THXProgram_free(program);
        THXScope_free(s);
    }
}

static void activation(THXScope *s, THXTensor **outputs, THXTensor *x, int variant)
{
    THXTensor *y =
        variant == -1
            ? thx_addmm(s, weight_of(x, SHAPE(3)), thx_flatten(s, x, 0, 1), weight_of(x, SHAPE(WIDTH, 3)), 1, 1)
        : variant == 1
            ? thx_addmm(s, weight_of(x, SHAPE(3)), thx_flatten(s, x, 0, 1), weight_of(x, SHAPE(WIDTH, 3)), 1, 2)
            : layer(s, x, 3, true);
    y = variant == 2 ? thx_transpose(s, y, 0, 1) : variant == 3 ? thx_neg_(s, y) : thx_view(s, y, THX_DIMS(-1));
    outputs[0] = thx_gelu(s, y, variant == -1 ? "tanh" : "none");
    outputs[1] = variant == -2 ? thx_neg_(s, y) : NULL;
}

static void residual(THXScope *s, THXTensor **outputs, THXTensor *x, int variant)
{
    THXTensor *y = layer(s, x, WIDTH, variant != -1);
    THXTensor *other = variant == 1    ? thx_select(s, x, 0, 0)
                       : variant == 2  ? thx_to(s, x, THX_DOUBLE, device)
                       : variant == -2 ? thx_neg(s, x)
                                       : x;
    outputs[0] = thx_relu(s, variant == -1 ? thx_add(s, y, other) : thx_add(s, other, y));
    outputs[1] = variant == 3 ? y : NULL;
}

THX_TEST(a_product_takes_on_a_residual_and_an_activation)
{
    check(activation, THX_FLOAT, -2, 3, "gelu", 0);
    check(residual, THX_FLOAT, -2, 3, "add", 0);
    check(residual, THX_BFLOAT16, 0, 0, "all", 1);
}

static void slope(THXScope *s, THXTensor **outputs, THXTensor *x, int variant)
{
    THXTensor *g = variant == 1 ? layer(s, x, WIDTH, true) : thx_matmul(s, x, weight_of(x, SHAPE(WIDTH, WIDTH)));
    outputs[0] = variant == 2 ? thx_gelu_backward(s, x, g, "tanh") : thx_gelu_backward(s, g, x, "tanh");
}

static void gradients(THXScope *s, THXTensor **outputs, THXTensor *x, int variant)
{
    THXTensor *g = thx_neg(s, x), *rows = thx_flatten(s, g, 0, 1), *input = weight_of(x, SHAPE(BATCH * LENGTH, 3));
    THXTensor *product = variant == -1 ? thx_mm(s, thx_t(s, rows), input) : thx_mm(s, thx_t(s, input), rows);
    if (variant == 1)
        thx_neg_(s, g);
    const THXTensor *terms = variant == 2 ? x : variant == 3 ? thx_view(s, g, THX_DIMS(BATCH, -1, SIZE)) : g;
    outputs[0] =
        thx_to(s, thx_sum(s, terms, (int64_t[]){0, 1}, variant == 4 ? 1 : 2, true, THX_AUTO), THX_FLOAT, device);
    outputs[1] = thx_to(s, product, THX_FLOAT, device);
    outputs[2] = variant == 5 ? product : NULL;
}

THX_TEST(a_product_gives_the_gradients_of_a_layer)
{
    check(slope, THX_FLOAT, 0, 2, "gelu_backward", 0);
    check(gradients, THX_BFLOAT16, -1, 5, "to", 0);
}

static void siblings(THXScope *s, THXTensor **outputs, THXTensor *x, int variant)
{
    x = thx_neg(s, x);
    THXTensor *q = layer(s, x, WIDTH, true);
    if (variant == 1)
        thx_neg_(s, x);
    THXTensor *k = layer(s, variant == 2 ? thx_flip(s, x, THX_DIMS(0)) : x, WIDTH, false);
    THXTensor *v = variant == -1 ? thx_matmul(s, x, weight_of(x, SHAPE(WIDTH, SIZE))) : layer(s, x, SIZE, true);
    if (variant == 3)
        thx_neg_(s, k);
    outputs[0] =
        thx_scaled_dot_product_attention(s, heads_of(s, q), heads_of(s, k), heads_of(s, v), NULL, 0, true, false);
    outputs[1] = variant == 4 ? k : thx_neg(s, variant == 5 ? thx_view(s, k, THX_DIMS(-1)) : thx_narrow(s, k, 2, 3, 7));
    outputs[2] = thx_cumsum(s, thx_select(s, v, 1, 2), 0, THX_AUTO);
}

THX_TEST(products_of_one_input_are_joined)
{
    check(siblings, THX_FLOAT, -1, 5, "linear", 1);
    check(siblings, THX_BFLOAT16, 0, 0, "linear", 1);
}

static void rearranged(THXScope *s, THXTensor **outputs, THXTensor *x, int variant)
{
    THXTensor *q = thx_clone(s, heads_of(s, thx_mul_scalar(s, x, 0.25))), *k = thx_clone(s, heads_of(s, x));
    THXTensor *v = thx_clone(s, heads_of(s, thx_neg(s, x)));
    if (variant == 1)
        thx_neg_(s, k);
    THXTensor *y = thx_scaled_dot_product_attention(s, q, k, v, NULL, 0, false, false);
    outputs[0] = thx_clone(s, variant == 2 ? thx_transpose(s, y, 2, 3) : thx_transpose(s, y, 1, 2));
    outputs[1] = variant == 3 ? y : NULL;
}

static void rejoined(THXScope *s, THXTensor **outputs, THXTensor *x, int variant)
{
    THXTensor *q = heads_of(s, x), *k = heads_of(s, thx_neg(s, x)), *v = heads_of(s, thx_abs(s, x));
    const __auto_type y = thx_attention(s, q, k, v, NULL, NULL, 0, 1, 0.3);
    THXTensor *g[] = {thx_new(s), thx_new(s), thx_new(s)};
    OK(THX_attention_backward(g[0], g[1], g[2], NULL, k, y.result, y.logsumexp, q, k, v, NULL, NULL, 0, 1, 0.3));
    THXTensor *pieces[] = {g[2], g[0], variant == 1 ? g[0] : variant == 2 ? q : g[1]};
    for (int i = 0; i < 3; i++)
        pieces[i] = thx_transpose(s, pieces[i], 1, 2);
    outputs[0] = variant == -1 ? thx_cat(s, pieces, 3, -2) : thx_stack(s, pieces, 3, variant == 3 ? -1 : 2);
}

THX_TEST(attention_needs_no_copies_of_its_heads)
{
    check(rearranged, THX_FLOAT, 0, 3, "clone", 0);
    check(rearranged, THX_BFLOAT16, 0, 0, "mul_scalar", 0);
    check(rejoined, THX_BFLOAT16, 0, 3, "stack", 0);
    check(rejoined, THX_FLOAT, -1, -1, "cat", 0);
}
