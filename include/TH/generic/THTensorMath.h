/* The op families, for one type. */
#include "THTensorPointwise.h"
#include "THTensorRandom.h"
