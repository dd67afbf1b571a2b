/* Unchecked access to one element of a CPU tensor. The Get forms are lvalues. */
#ifndef TH_TENSOR_MACROS_INC
#define TH_TENSOR_MACROS_INC

#define TH_ELEMENT_AT(t, offset) ((t)->storage->data[(t)->storageOffset + (offset)])
#define TH_OFFSET_1D(t, x0) ((x0) * (t)->stride[0])
#define TH_OFFSET_2D(t, x0, x1) (TH_OFFSET_1D(t, x0) + (x1) * (t)->stride[1])
#define TH_OFFSET_3D(t, x0, x1, x2) (TH_OFFSET_2D(t, x0, x1) + (x2) * (t)->stride[2])
#define TH_OFFSET_4D(t, x0, x1, x2, x3) (TH_OFFSET_3D(t, x0, x1, x2) + (x3) * (t)->stride[3])
#define TH_OFFSET_5D(t, x0, x1, x2, x3, x4) (TH_OFFSET_4D(t, x0, x1, x2, x3) + (x4) * (t)->stride[4])

#define THTensor_fastGet1d(t, x0) TH_ELEMENT_AT(t, TH_OFFSET_1D(t, x0))
#define THTensor_fastGet2d(t, x0, x1) TH_ELEMENT_AT(t, TH_OFFSET_2D(t, x0, x1))
#define THTensor_fastGet3d(t, x0, x1, x2) TH_ELEMENT_AT(t, TH_OFFSET_3D(t, x0, x1, x2))
#define THTensor_fastGet4d(t, x0, x1, x2, x3) TH_ELEMENT_AT(t, TH_OFFSET_4D(t, x0, x1, x2, x3))
#define THTensor_fastGet5d(t, x0, x1, x2, x3, x4) TH_ELEMENT_AT(t, TH_OFFSET_5D(t, x0, x1, x2, x3, x4))

#define THTensor_fastSet1d(t, x0, value) (THTensor_fastGet1d(t, x0) = (value))
#define THTensor_fastSet2d(t, x0, x1, value) (THTensor_fastGet2d(t, x0, x1) = (value))
#define THTensor_fastSet3d(t, x0, x1, x2, value) (THTensor_fastGet3d(t, x0, x1, x2) = (value))
#define THTensor_fastSet4d(t, x0, x1, x2, x3, value) (THTensor_fastGet4d(t, x0, x1, x2, x3) = (value))
#define THTensor_fastSet5d(t, x0, x1, x2, x3, x4, value) (THTensor_fastGet5d(t, x0, x1, x2, x3, x4) = (value))

#endif
