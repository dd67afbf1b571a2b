/* The map and gated primitives: the kernels of generic/map.cu, and one op that does better than to read its input. */
#include "THC/kernels/elementwise.cuh"
#include "core/ops/gated.h"

#define DECLARE(Name)                                                  \
    THStatus th_cuda_map_##Name(th_call *call, const th_map *problem); \
    THStatus th_cuda_gated_##Name(th_call *call, const th_gated *problem);
TH_EACH_TYPE(DECLARE)

namespace thc
{
namespace
{

constexpr int THREADS = 256, BATCH = 8;
enum { OUT, IN, MASK, OPERANDS };

/* Memory that the mask leaves alone is never touched, and what it covers whole is never read. */
template <typename Word>
__global__ void THC_LAUNCH_BOUNDS(THREADS, 5) fill_where(const __grid_constant__ Offsets<OPERANDS> offsets,
                                                         int64_t count, Word *out, const uint8_t *mask, Word value)
{
    await_turn();
    const int64_t first = int64_t(blockIdx.x) * (THREADS * BATCH) + threadIdx.x;
    int64_t place[BATCH];
    uint8_t flag[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        const int64_t step = first + i * THREADS;
        int64_t offset[OPERANDS] = {step, step, step};
        if (offsets.rank > 1)
            offsets.at(step, offset);
        place[i] = offset[OUT];
        flag[i] = step < count ? mask[offset[MASK]] : 0;
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++)
        if (flag[i])
            out[place[i]] = value;
}

/* Narrow elements are quicker to blend in packs. */
bool suits_fill_where(const th_map &problem)
{
    const th_loop &loop = problem.loop;
    if (problem.formula.op != TH_OP_masked_fill || th_width(problem.type) < 4 || loop.data[OUT] != loop.data[IN])
        return false;
    if (th_mixes_types(&problem))
        return false;
    for (int d = 0; d < loop.rank; d++)
        if (loop.stride[d][OUT] != loop.stride[d][IN])
            return false;
    return loop.stride[0][OUT] == 1 && loop.stride[0][MASK] == 1;
}

template <typename Word>
THStatus launch_fill_where(th_call *call, const th_map &problem)
{
    const th_loop &loop = problem.loop;
    Word value;
    th_store(problem.type, &value, problem.formula.p);
    return launch(call, fill_where<Word>, {unsigned(th_ceil_div(loop.count, THREADS * BATCH)), THREADS},
                  Offsets<OPERANDS>(loop), loop.count, reinterpret_cast<Word *>(loop.data[OUT]),
                  reinterpret_cast<const uint8_t *>(loop.data[MASK]), value);
}

} // namespace
} // namespace thc

THStatus th_cuda_map(th_call *call, const th_map *problem)
{
    static THStatus (*const maps[])(th_call *, const th_map *) = TH_BY_TYPE(th_cuda_map);
    if (thc::suits_fill_where(*problem))
        return th_width(problem->type) == 4 ? thc::launch_fill_where<uint32_t>(call, *problem)
                                            : thc::launch_fill_where<uint64_t>(call, *problem);
    return thc::for_each_part(problem->loop, [&](const th_loop &loop) {
        const th_map part = {problem->formula, problem->type, loop, false};
        return maps[problem->type](call, &part);
    });
}

THStatus th_cuda_gated(th_call *call, const th_gated *problem)
{
    const th_loop &loop = problem->at_gate.loop;
    const uintptr_t apart = uintptr_t(loop.data[0]) - uintptr_t(problem->at_t.loop.data[0]);
    if (problem->lie_alike && apart % sizeof(uint4) == 0 && !thc::is_too_large(loop) &&
        thc::suits_packs(loop, int(sizeof(uint4) / th_width(loop.type[0])))) {
#define RUN_IF_TYPE(Name)          \
    if (loop.type[0] == TH_##Name) \
        return th_cuda_gated_##Name(call, problem);
        TH_EACH_FLOATING_TYPE(RUN_IF_TYPE)
    }
    TH_TRY(th_cuda_map(call, &problem->at_gate));
    return th_cuda_map(call, &problem->at_t);
}
