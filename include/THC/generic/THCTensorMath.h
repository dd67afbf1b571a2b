/* The op families, for one type. */
#include "THCTensorPointwise.h"
