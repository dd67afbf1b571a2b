/* Arguments that are chosen and not drawn: doubtful ones, and those without which no call would be valid. */
#include "surface/surface.h"

bool spoil(role what, struct ingredient *in, int n)
{
    static const int64_t integers[] = {-2, 99, INT32_MAX, INT32_MIN, -1, 0, 1L << 32, 1L << 62, INT64_MAX, INT64_MIN};
    static const double fractions[] = {0, -1, NAN, INFINITY, -INFINITY, 1e30};
    static const char *const options[] = {NULL, "", "?"};
    const shape shapes[] = {{0}, SHAPE(1), SHAPE(7), SHAPE(5, 1), SHAPE(1, 5, 2), SHAPE(1, 1, 1, 1, 1, 2)};
    const shape sizes[] = {SHAPE(-5), SHAPE(2, 0), SHAPE(1L << 40), SHAPE(1L << 32, 1L << 32), SHAPE(3, INT64_MAX)};
#if IN_THX
    if (what == A_HANDLE || what == TENSOR_LIST)
        return spoil_handle(in, n);
#endif
    if (what == INTEGER_LIST && n <= TH_COUNT_OF(integers)) {
        in->s.rank = n == TH_COUNT_OF(integers) ? -1 : (int)th_max(in->s.rank, 1);
        in->s.size[0] = integers[n % TH_COUNT_OF(integers)];
        return true;
    }
    if (what == INTEGER_LIST)
        return spoil(SIZE_LIST, in, n - TH_COUNT_OF(integers) - 1);
    if (what == SMALL_INTEGER || what == LARGE_INTEGER) {
        in->scalar.integer = integers[n % TH_COUNT_OF(integers)];
        return n < (what == SMALL_INTEGER ? 6 : TH_COUNT_OF(integers));
    }
    if (what == FRACTION) {
        in->scalar.fraction = fractions[n % TH_COUNT_OF(fractions)];
        return n < TH_COUNT_OF(fractions);
    }
    if (what == OPTION) {
        in->scalar.pointer = (void *)options[n % TH_COUNT_OF(options)];
        in->flaw = n == 0 ? ABSENT : INTACT;
        return n < TH_COUNT_OF(options);
    }
    if (n-- == 0) {
        in->flaw = ABSENT;
        return true;
    }
    if (n < TH_COUNT_OF(shapes)) {
        in->s = shapes[n];
        return what != GENERATOR && what != NEW_HANDLE && what != A_POINTER;
    }
    n -= TH_COUNT_OF(shapes);
    if (what == SIZE_LIST) {
        in->s = sizes[n % TH_COUNT_OF(sizes)];
        return n < TH_COUNT_OF(sizes);
    }
    if (n == 0)
        in->l = EXPANDED;
    else if (n == 1)
        in->s.size[in->s.rank - 1]++;
    else
        in->flaw = (defect)(TOO_MANY_DIMENSIONS + n - 2);
    return (what == A_TENSOR || what == TENSOR_LIST) && in->flaw <= WILD_VALUES;
}

#define SIZES(...)                                                      \
    {                                                                   \
        .s = { TH_COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__} } \
    }
#define NUMBER(n)             \
    {                         \
        .scalar.integer = (n) \
    }
#define TEXT(text)               \
    {                            \
        .scalar.pointer = (text) \
    }
#define NO_SIZES    \
    {               \
        .s.rank = 0 \
    }

/* The typed recurrence is an LSTM of 2 units over 2 steps of 3 sequences. THX's networks have 3 of everything. */
static const struct {
    const char *functions, *parameters;
    struct ingredient in;
} hints[] = {
    {"_recur", " cell ", NUMBER(TH_CELL_LSTM)},
    {"_recur", " steps ", NUMBER(2)},
    {"_recur", " gates ", SIZES(6, 8)},
    {"_recur", " weight ", SIZES(8, 2)},
    {"_recur", " bias ", SIZES(8)},
    {"_recur", " hx cx gradHy gradCy ", SIZES(3, 2)},
    {"_recur", " gradOutput ", SIZES(6, 2)},
    {"_recur", " saved ", SIZES(6, 12)},
    {"_rnn", " mode num_layers train ", NUMBER(1)},
    {"_rnn", " bidirectional ", NUMBER(0)},
    {"_rnn", " weight_stride0 ", NUMBER(2)},
    {"_rnn", " hidden_size ", NUMBER(3)},
    {"_rnn", " dropout ", {.scalar.fraction = 0}},
    {"_rnn", " batch_sizes ", NO_SIZES},
    {"_rnn", " input output grad_output ", SIZES(3, 3, 3)},
    {"_rnn", " weights ", SIZES(3, 3)},
    {"_rnn", " hx grad_hy ", SIZES(1, 3, 3)},
    {"_rnn", " cx grad_cy ", SIZES(0)},
    {"_rnn", " reserve ", SIZES(54)},
    {"Step", " steps ", SIZES(2)},
    {"_step", " steps ", SIZES(2)},
    {"Step", " parameters gradients velocities means squares ", SIZES(2, 3)},
    {"_step", " parameters gradients velocities means squares ", SIZES(2, 3)},
    {"Step", " rate factor ", SIZES(1)},
    {"_step", " rate factor ", SIZES(1)},
    {"Step", " nesterov ", NUMBER(0)},
    {"_step", " nesterov ", NUMBER(0)},
    {"Step", " beta1 beta2 ", {.scalar.fraction = 0.5}},
    {"_step", " beta1 beta2 ", {.scalar.fraction = 0.5}},
    {"Tensor_linear", " input weight residual gradOutput ", SIZES(3, 3)},
    {"Tensor_linear", " bias ", SIZES(3)},
    {"Tensor_linear", " activation ", NUMBER(TH_ACTIVATION_GELU_TANH)},
    {"Tensor_linearBackward", " sums ", SIZES(3, 3)},
    {"_fused_linear", " input weight residual grad_output ", SIZES(3, 3)},
    {"_fused_linear", " bias ", SIZES(3)},
    {"_fused_linear", " activation ", TEXT("gelu")},
    {"_fused_linear_backward", " sums ", SIZES(3, 3)},
    {"_newInferSize", " size ", SIZES(2, -1)},
    {"_newInferSize", " nElement ", NUMBER(6)},
    {"_split_with_sizes", " self ", SIZES(3, 3)},
    {"_split_with_sizes", " split_sizes ", SIZES(1, 2)},
    {"_pad", " mode ", {.scalar.pointer = "constant"}},
    {"_pad", " pad ", SIZES(1, 2)},
    {"_pad1d", " padding ", SIZES(1, 0)},
    {"_pad2d", " padding ", SIZES(1, 0, 1, 1)},
    {"_pad3d", " padding ", SIZES(1, 0, 1, 1, 0, 1)},
    {"_pad1d_backward", " self ", SIZES(2, 3)},
    {"_pad1d_backward", " grad_output ", SIZES(2, 4)},
    {"_pad2d_backward", " self ", SIZES(2, 2, 3)},
    {"_pad2d_backward", " grad_output ", SIZES(2, 4, 4)},
    {"_pad3d_backward", " self ", SIZES(2, 2, 2, 3)},
    {"_pad3d_backward", " grad_output ", SIZES(2, 3, 4, 4)},
    {"_col2im", " self ", SIZES(4, 4)},
    {"_col2im", " output_size ", SIZES(3)},
    {"_col2im", " kernel_size ", SIZES(2)},
    {"_col2im", " dilation stride ", SIZES(1)},
    {"_reduce", " reduce ", {.scalar.pointer = "amax"}},
    {"_searchsorted", " side ", {.scalar.pointer = "right"}},
    {"_embedding_bag", " weight ", SIZES(4, 3)},
    {"_embedding_bag", " indices offsets per_sample_weights ", SIZES(4)},
    {"_embedding_bag", " mode ", NUMBER(0)},
    {"_embedding_bag", " grad maximum_indices ", SIZES(4, 3)},
    {"_embedding_bag_dense", " offset2bag ", SIZES(4)},
    {"_embedding_bag", " num_weights ", NUMBER(4)},
    {"_embedding_bag_backward", " sparse ", NUMBER(0)},
    {"_unflatten", " sizes ", SIZES(1, -1)},
    {"_narrow_tensor", " start ", NO_SIZES},
    {"_cross_entropy", " input ", SIZES(4, 4)},
    {"_cross_entropy", " target grad_output ", SIZES(4)},
    {"_fused_cross_entropy_backward", " log_sum_exp ", SIZES(4, 2)},
    {"_cross_entropy_loss", " self ", SIZES(4, 4)},
    {"_cross_entropy_loss", " weight ", SIZES(4)},
    {"_binary_cross_entropy", " self target weight pos_weight grad_output ", SIZES(4)},
    {"_nll_loss", " self ", SIZES(4, 4)},
    {"_nll_loss", " target weight ", SIZES(4)},
    {"_nll_loss", " grad_output total_weight ", NO_SIZES},
    {"THX_glu", " self ", SIZES(4, 4)},
    {"THX_glu", " grad_output ", SIZES(4, 2)},
    {"THX_ge", " approximate ", {.scalar.pointer = "tanh"}},
    {"THX_div", " rounding_mode ", {.scalar.pointer = "floor"}},
    {"_convolutionBackward", " input gradOutput ", SIZES(2, 2, 4, 4)},
    {"_convolutionBackward", " weight ", SIZES(2, 2, 3, 3)},
    {"_convolutionBackward", " stride padding dilation groups ", NUMBER(1)},
    {"_convolution", " outputPadding ", NUMBER(0)},
    {"_rms_norm", " input grad_out weight normalized_shape ", SIZES(3, 2)},
    {"_rms_norm_backward", " rstd ", SIZES(1, 1)},
    {"_layer_norm", " input grad_out ", SIZES(2, 3)},
    {"_layer_norm", " weight bias normalized_shape ", SIZES(3)},
    {"_layer_norm_backward", " mean rstd ", SIZES(2, 1)},
    {"_add_norm", " input addend grad_out grad_sum sum ", SIZES(2, 3)},
    {"_add_norm", " weight bias normalized_shape ", SIZES(3)},
    {"_add_norm_backward", " mean rstd ", SIZES(2, 1)},
    {"_group_norm", " input grad_out ", SIZES(2, 2, 2)},
    {"_group_norm", " N C HxW group ", NUMBER(2)},
    {"_group_norm", " weight bias ", SIZES(2)},
    {"_group_norm_backward", " mean rstd ", SIZES(2, 2)},
    {"_layerNorm", " input gradOutput ", SIZES(2, 3)},
    {"_layerNorm", " weight bias ", SIZES(3)},
    {"_layerNorm", " mean rstd ", SIZES(2)},
    {"_rmsNorm", " input gradOutput ", SIZES(2, 3)},
    {"_rmsNorm", " weight ", SIZES(3)},
    {"_rmsNorm", " rstd ", SIZES(2)},
    {"_addNorm", " input addend gradOutput gradSum sum ", SIZES(2, 3)},
    {"_addNorm", " weight bias ", SIZES(3)},
    {"_addNorm", " mean rstd ", SIZES(2)},
    {"_groupNorm", " input gradOutput ", SIZES(3, 4, 2)},
    {"_groupNorm", " weight bias ", SIZES(4)},
    {"_groupNorm", " groups ", NUMBER(2)},
    {"_groupNormBackward", " mean rstd ", SIZES(3, 2)},
    {"_crossEntropy", " logits ", SIZES(3, 4)},
    {"_crossEntropy", " target gradLosses ", SIZES(3)},
    {"_crossEntropyBackward", " logSumExp ", SIZES(3, 2)},
    {"_grid_sampler_2d", " grid ", SIZES(2, 3, 3, 2)},
    {"_grid_sampler_3d", " grid ", SIZES(2, 2, 3, 2, 3)},
    {"_grid_sampler_2d_backward", " input grad_output ", SIZES(2, 2, 3, 3)},
    {"_grid_sampler_3d_backward", " input grad_output ", SIZES(2, 2, 2, 3, 2)},
    {"1d_backward", " input_size ", SIZES(2, 2, 3)},
    {"1d_backward", " output_size ", SIZES(2)},
    {"2d_backward", " input_size ", SIZES(2, 2, 3, 1)},
    {"2d_backward", " output_size ", SIZES(2, 2)},
    {"3d_backward", " input_size ", SIZES(2, 2, 3, 1, 2)},
    {"3d_backward", " output_size ", SIZES(2, 2, 2)},
    {"_affine_grid", " theta ", SIZES(2, 2, 3)},
    {"_affine_grid", " size ", SIZES(2, 1, 3, 4)},
    {"_einsum", " equation ", TEXT("i...j,j...k")},
    {"_linalg_qr", " mode ", TEXT("complete")},
    {"_linalg_lstsq", " driver ", TEXT("gelsd")},
    {"_attention", " query output grad_output gradOutput ", SIZES(2, 4, 2, 3)},
    {"_attention", " key value ", SIZES(2, 2, 3, 3)},
    {"_attention", " logsumexp logSumExp ", SIZES(2, 4, 2)},
    {"_attention", " bias mask attn_mask ", SIZES(2, 1, 2, 3)},
    {"_attention", " seed ", SIZES(1)},
    {"_attention", " enable_gqa ", NUMBER(1)},
    {"_attentionStep", " query key value ", SIZES(2, 2, 4)},
    {"_attention_step", " query key value ", SIZES(2, 2, 4)},
    {"_attention", " keys values ", SIZES(2, 2, 4, 4)},
    {"_attention", " position ", SIZES(2)},
    {"_attention", " cos sin ", SIZES(2, 2)},
    {"_project", " input weights residual ", SIZES(3, 3)},
    {"_project", " biases normWeight norm_weight ", SIZES(3)},
    {"_project", " gated ", NUMBER(1)},
    {"_flash_attention", " dropout_p ", {.scalar.fraction = 0}},
    {"_rotary", " self input gradOutput ", SIZES(3, 5)},
    {"_rotary", " cos sin ", SIZES(3, 2)},
};

void follow_hints(const function *f, const struct parameter *p, struct ingredient *in)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", p->name);
    for (int i = 0; i < TH_COUNT_OF(hints); i++) {
        if (strstr(f->name, hints[i].functions) && strstr(hints[i].parameters, word)) {
            in->s = hints[i].in.s;
            in->scalar = hints[i].in.scalar;
        }
    }
}
