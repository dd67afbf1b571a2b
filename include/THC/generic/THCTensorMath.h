/* The op families, for one type. */
#include "THCTensorPointwise.h"
#include "THCTensorBlas.h"
#include "THCTensorLapack.h"
#include "THCTensorIndex.h"
#include "THCTensorShape.h"
#include "THCTensorOrder.h"
