/* The op families, for one type. */
#include "THTensorPointwise.h"
#include "THTensorRandom.h"
#include "THTensorBlas.h"
#include "THTensorLapack.h"
#include "THTensorIndex.h"
#include "THTensorShape.h"
#include "THTensorHistogram.h"
#include "THTensorOrder.h"
