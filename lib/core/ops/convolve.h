/* Convolution, with its gradients. */
#pragma once

#include "core/ops/planes.h"
#include "core/ops/window.h"

TH_BEGIN_C

/* A convolution ties three dense arrays together:
 *
 *     images    batch x (groups * channels) x length
 *     filters   (groups * filter_count) x channels x taps
 *     features  batch x (groups * filter_count) x windows
 *
 * Computing the features is the convolution. Computing either of the others from the remaining two gives its gradient;
 * for the images, that is also the transposed convolution. */
typedef enum { TH_FEATURES, TH_IMAGES, TH_FILTERS } th_convolved;

/* Whether the second dimension of each array is the last in memory. */
typedef struct {
    bool images, filters, features;
} th_channels_last;

struct th_convolve {
    th_type type;
    th_convolved wanted;
    th_sliding sliding;
    int64_t batch, groups, channels, filter_count;
    char *images, *filters, *features;
    th_channels_last channels_last;
    /* What ends computed features or images: a dense value for each channel, an array that lies as they do, and a least
     * value of 0. The first two may be NULL. */
    char *bias, *addend;
    bool rectifies;
};
TH_PRIMITIVE(convolve);

/* Copies each window's elements to a column of the dense `matrix`, channels x taps x batch x windows, with zeros for
 * padding. With `folds`, each element of the images instead receives the sum of the places that it is copied to. */
struct th_patches {
    th_type type;
    bool folds;
    th_sliding sliding;
    int64_t batch, channels, image_stride;
    char *images, *matrix;
};
TH_PRIMITIVE(patches);

/* For back ends. What a method does of a convolution's ending: */
typedef enum { TH_ENDS_NOTHING, TH_ADDS_BIAS /* to features */, TH_ENDS_ALL } th_ending;
typedef THStatus th_convolver(th_call *call, const struct th_convolve *problem);
/* Runs a method on the arrays in its layouts, with copies where those are not theirs, and does the rest of the ending.
 */
THStatus th_convolve_as(th_call *call, const struct th_convolve *problem, th_channels_last layouts, th_ending ending,
                        th_convolver *method);
/* Any planar convolution, with the bias of features, as products with matrices of patches of about `budget` bytes at
 * most. */
THStatus th_convolve_by_products(th_call *call, const struct th_convolve *problem, int64_t budget);
/* Whether images are their own patches. */
bool th_is_pointwise(const th_sliding *sliding);
bool th_has_unit_strides(const th_sliding *sliding);
/* With strides of 1, the images' gradient is the features convolved in this way with the filters turned round. */
th_sliding th_reversed(const th_sliding *sliding);

/* The public functions. An optional argument without a tensor is absent. */
THStatus th_convolution(th_call *call, th_arg result, th_arg input, th_arg weight, th_arg bias, th_arg addend,
                        const THConvolution *settings, bool rectifies);
THStatus th_convolution_backward(th_call *call, th_arg grad_input, th_arg grad_weight, th_arg grad_bias,
                                 th_arg grad_output, th_arg input, th_arg weight, const THConvolution *settings);

TH_END_C
