/* Pooling and convolution in one to three dimensions, with PyTorch's meaning. THWindow.h has the settings. */

/** The largest element of each window, or NaN if it has one. `indices` may be NULL; it receives the element's first
 * row-major position in its plane, counted from 0. */
THC_API void THCTensor_(maxPool)(THCState *state, THCTensor *result, THCudaLongTensor *indices, THCTensor *input,
                                 const THPooling *pooling);

#ifdef THC_REAL_IS_FLOATING
THC_API void THCTensor_(avgPool)(THCState *state, THCTensor *result, THCTensor *input, const THPooling *pooling);
/** These two use only the shape of `input`. An index outside its window is ignored, and outside its plane an error. */
THC_API void THCTensor_(maxPoolBackward)(THCState *state, THCTensor *gradInput, THCTensor *gradOutput,
                                         THCudaLongTensor *indices, THCTensor *input, const THPooling *pooling);
THC_API void THCTensor_(avgPoolBackward)(THCState *state, THCTensor *gradInput, THCTensor *gradOutput, THCTensor *input,
                                         const THPooling *pooling);

/** `input` is batch x in x space, and `weight` is out x in / groups x window, or in x out / groups x window if
 * transposed. `bias` has one element for each output channel, or is NULL. */
THC_API void THCTensor_(convolution)(THCState *state, THCTensor *result, THCTensor *input, THCTensor *weight,
                                     THCTensor *bias, const THConvolution *settings);
/** The convolution plus `addend`, which has the result's size or is NULL, and with `relu` no less than 0. */
THC_API void THCTensor_(fusedConvolution)(THCState *state, THCTensor *result, THCTensor *input, THCTensor *weight,
                                          THCTensor *bias, THCTensor *addend, const THConvolution *settings, int relu);
/** Gradients that are not wanted are NULL. */
THC_API void THCTensor_(convolutionBackward)(THCState *state, THCTensor *gradInput, THCTensor *gradWeight,
                                             THCTensor *gradBias, THCTensor *gradOutput, THCTensor *input,
                                             THCTensor *weight, const THConvolution *settings);
#endif
