/* How a window slides over the last one to three dimensions of a tensor. Each array has an entry for each of those
 * dimensions, outermost first. */
#ifndef TH_WINDOW_INC
#define TH_WINDOW_INC

#include "THGeneral.h"

#define TH_MAX_WINDOW_DIMS 3

typedef struct THPooling {
    int dims;
    int64_t size[TH_MAX_WINDOW_DIMS], stride[TH_MAX_WINDOW_DIMS];
    int64_t padding[TH_MAX_WINDOW_DIMS];  /* on both sides; at most half the size */
    int64_t dilation[TH_MAX_WINDOW_DIMS]; /* the step between a window's elements; 1 for averages */
    int ceilMode;                         /* whether a last window may overhang the padding */
    /* An average divides by `divisor` unless that is 0, and else by the number of elements, with or without padding. */
    int64_t divisor;
    int countsPadding;
} THPooling;

typedef struct THConvolution {
    int64_t stride[TH_MAX_WINDOW_DIMS], padding[TH_MAX_WINDOW_DIMS], dilation[TH_MAX_WINDOW_DIMS];
    int64_t groups;
    int transposed;
    int64_t outputPadding[TH_MAX_WINDOW_DIMS]; /* lengthens a transposed result; below the stride or the dilation */
} THConvolution;

/** Check the settings, and give the sizes of a result: of one plane, and of one image (channels x `dims` sizes). */
TH_API void THPooling_resultPlane(int64_t *result, const int64_t *plane, const THPooling *pooling);
TH_API void THConvolution_resultImage(int64_t *result, const int64_t *image, const int64_t *weight, int dims,
                                      const THConvolution *settings);

#endif
