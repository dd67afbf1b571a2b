/* Torch's convolutions: result = beta * result + alpha * (input convolved with kernel). A result that had another
 * number of elements counts as zero.
 *
 * `extent` is "V" for the valid part or "F" for the full result, in which the strides spread the input out.
 * `form` is "C" for convolution or "X" for cross-correlation. "Rev" functions give a kernel's gradient: valid
 * cross-correlation in which the strides spread the kernel out.
 *
 *     Function   input                  kernel                 result
 *     mul        plane                  plane                  plane
 *     cmul       n x plane              n x plane              n x plane
 *     ger        n x plane              k x plane              k x n x plane
 *     germ       batch x n x plane      batch x k x plane      k x n x plane
 *     mv         n x plane              k x n x plane          k x plane
 *     mm         batch x n x plane      k x n x plane          batch x k x plane
 */

TH_API void THTensor_(conv2Dmul)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                 int64_t rowStride, int64_t columnStride, const char *extent, const char *form);
TH_API void THTensor_(conv2Dcmul)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                  int64_t rowStride, int64_t columnStride, const char *extent, const char *form);
TH_API void THTensor_(conv2Dger)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                 int64_t rowStride, int64_t columnStride, const char *extent, const char *form);
TH_API void THTensor_(conv2Dmv)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                int64_t rowStride, int64_t columnStride, const char *extent, const char *form);
TH_API void THTensor_(conv2Dmm)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                int64_t rowStride, int64_t columnStride, const char *extent, const char *form);
TH_API void THTensor_(conv2DRevger)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                    int64_t rowStride, int64_t columnStride);
TH_API void THTensor_(conv2DRevgerm)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                     int64_t rowStride, int64_t columnStride);

TH_API void THTensor_(conv3Dmul)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                 int64_t depthStride, int64_t rowStride, int64_t columnStride, const char *extent,
                                 const char *form);
TH_API void THTensor_(conv3Dcmul)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                  int64_t depthStride, int64_t rowStride, int64_t columnStride, const char *extent,
                                  const char *form);
TH_API void THTensor_(conv3Dger)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                 int64_t depthStride, int64_t rowStride, int64_t columnStride, const char *extent,
                                 const char *form);
TH_API void THTensor_(conv3Dmv)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                int64_t depthStride, int64_t rowStride, int64_t columnStride, const char *extent,
                                const char *form);
TH_API void THTensor_(conv3DRevger)(THTensor *result, real beta, real alpha, THTensor *input, THTensor *kernel,
                                    int64_t depthStride, int64_t rowStride, int64_t columnStride);

/* The same on one contiguous plane, added to `result`. */
TH_API void THTensor_(validXCorr2Dptr)(real *result, real alpha, real *input, int64_t rows, int64_t columns,
                                       real *kernel, int64_t kernelRows, int64_t kernelColumns, int64_t rowStride,
                                       int64_t columnStride);
TH_API void THTensor_(validConv2Dptr)(real *result, real alpha, real *input, int64_t rows, int64_t columns,
                                      real *kernel, int64_t kernelRows, int64_t kernelColumns, int64_t rowStride,
                                      int64_t columnStride);
TH_API void THTensor_(fullXCorr2Dptr)(real *result, real alpha, real *input, int64_t rows, int64_t columns,
                                      real *kernel, int64_t kernelRows, int64_t kernelColumns, int64_t rowStride,
                                      int64_t columnStride);
TH_API void THTensor_(fullConv2Dptr)(real *result, real alpha, real *input, int64_t rows, int64_t columns, real *kernel,
                                     int64_t kernelRows, int64_t kernelColumns, int64_t rowStride,
                                     int64_t columnStride);
TH_API void THTensor_(validXCorr2DRevptr)(real *result, real alpha, real *input, int64_t rows, int64_t columns,
                                          real *kernel, int64_t kernelRows, int64_t kernelColumns, int64_t rowStride,
                                          int64_t columnStride);
TH_API void THTensor_(validXCorr3Dptr)(real *result, real alpha, real *input, int64_t depth, int64_t rows,
                                       int64_t columns, real *kernel, int64_t kernelDepth, int64_t kernelRows,
                                       int64_t kernelColumns, int64_t depthStride, int64_t rowStride,
                                       int64_t columnStride);
TH_API void THTensor_(validConv3Dptr)(real *result, real alpha, real *input, int64_t depth, int64_t rows,
                                      int64_t columns, real *kernel, int64_t kernelDepth, int64_t kernelRows,
                                      int64_t kernelColumns, int64_t depthStride, int64_t rowStride,
                                      int64_t columnStride);
TH_API void THTensor_(fullXCorr3Dptr)(real *result, real alpha, real *input, int64_t depth, int64_t rows,
                                      int64_t columns, real *kernel, int64_t kernelDepth, int64_t kernelRows,
                                      int64_t kernelColumns, int64_t depthStride, int64_t rowStride,
                                      int64_t columnStride);
TH_API void THTensor_(fullConv3Dptr)(real *result, real alpha, real *input, int64_t depth, int64_t rows,
                                     int64_t columns, real *kernel, int64_t kernelDepth, int64_t kernelRows,
                                     int64_t kernelColumns, int64_t depthStride, int64_t rowStride,
                                     int64_t columnStride);
TH_API void THTensor_(validXCorr3DRevptr)(real *result, real alpha, real *input, int64_t depth, int64_t rows,
                                          int64_t columns, real *kernel, int64_t kernelDepth, int64_t kernelRows,
                                          int64_t kernelColumns, int64_t depthStride, int64_t rowStride,
                                          int64_t columnStride);
