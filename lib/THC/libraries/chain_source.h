/* A chain as a launch of THC/kernels/chain_kernel.cuh. */
#pragma once

#include "core/ops/chain.h"

TH_BEGIN_C

enum { THC_CHAIN_THREADS = 128, THC_CHAIN_MOST_DIMS = 8 };

/* The source depends on the formulas, the types and the kind of layout. Sizes, strides and scalars are parameters. */
typedef struct {
    char source[6144];
    int64_t blocks;
    int64_t loop[1 + 2 * TH_MOST_CHAINED + THC_CHAIN_MOST_DIMS * (3 + TH_MOST_CHAINED)];
    int64_t scalars[TH_CHAIN_MOST_LINKS][4];
} thc_chain_launch;

/* False if the layout has too many dimensions. */
bool thc_plan_chain(thc_chain_launch *launch, const struct th_chain *chain);

TH_END_C
