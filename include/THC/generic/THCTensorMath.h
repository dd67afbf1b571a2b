/* The op families, for one type. */
#include "THCTensorBlas.h"
#include "THCTensorLapack.h"
#include "THCTensorIndex.h"
#include "THCTensorShape.h"
#include "THCTensorOrder.h"
#include "THCTensorPointwise.h"
#include "THCTensorSoftmax.h"
#include "THCTensorReduce.h"
