/* The gradients of group norm's weight and bias. Each channel of each sample is cut into runs, whose sums of
 * gradient * standardised input and of gradient are then added up. */
#pragma once

#include "THC/kernels/team.cuh"
#include "core/ops/normalize.h"

namespace thc
{

/* For a backward kernel that finds the sums as it goes. */
struct Runs {
    void *sums = nullptr; /* [2 x count], or NULL if the kernel is not to */
    int64_t count = 0;
    int lanes = 1, bits = 0; /* a run has a pack from each of that many lanes, and 2^bits elements */
    void *gradients[2] = {};

    /* Takes the vectors' gradients out of a group norm's problem. It leaves them to a kernel in which `most_lanes`
     * neighbours hold neighbouring packs, if no pack has two channels; otherwise it computes them now. */
    THStatus begin(th_call *call, struct th_normalize *p, int pack, int most_lanes);

    /* After the kernel. */
    THStatus end(th_call *call, const struct th_normalize &p) const;

    /* By all lanes, each with the sums of a pack that begins at that element of the dense input, if it exists. */
    template <typename Number>
    __device__ void post(int64_t element, bool exists, Couple<Number> of_pack) const
    {
        const Couple<Number> of_run = across_lanes(of_pack, lanes, Add());
        if (!exists || threadIdx.x & (lanes - 1))
            return;
        Number *place = static_cast<Number *>(sums) + (element >> bits);
        place[0] = of_run.first;
        place[count] = of_run.second;
    }
};

} // namespace thc
