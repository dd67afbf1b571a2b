/* Pooling and convolution in one to three dimensions, with PyTorch's meaning. THWindow.h has the settings. */

/** The largest element of each window, or NaN if it has one. `indices` may be NULL; it receives the element's first
 * row-major position in its plane, counted from 0. */
TH_API void THTensor_(maxPool)(THTensor *result, THLongTensor *indices, THTensor *input, const THPooling *pooling);

#ifdef TH_REAL_IS_FLOATING
TH_API void THTensor_(avgPool)(THTensor *result, THTensor *input, const THPooling *pooling);
/** These two use only the shape of `input`. An index outside its window is ignored, and outside its plane an error. */
TH_API void THTensor_(maxPoolBackward)(THTensor *gradInput, THTensor *gradOutput, THLongTensor *indices,
                                       THTensor *input, const THPooling *pooling);
TH_API void THTensor_(avgPoolBackward)(THTensor *gradInput, THTensor *gradOutput, THTensor *input,
                                       const THPooling *pooling);
#endif

/** `input` is batch x in x space, and `weight` is out x in / groups x window, or in x out / groups x window if
 * transposed. `bias` has one element for each output channel, or is NULL. */
TH_API void THTensor_(convolution)(THTensor *result, THTensor *input, THTensor *weight, THTensor *bias,
                                   const THConvolution *settings);
/** The convolution plus `addend`, which has the result's size or is NULL, and with `relu` no less than 0. */
TH_API void THTensor_(fusedConvolution)(THTensor *result, THTensor *input, THTensor *weight, THTensor *bias,
                                        THTensor *addend, const THConvolution *settings, int relu);
/** Gradients that are not wanted are NULL. */
TH_API void THTensor_(convolutionBackward)(THTensor *gradInput, THTensor *gradWeight, THTensor *gradBias,
                                           THTensor *gradOutput, THTensor *input, THTensor *weight,
                                           const THConvolution *settings);
