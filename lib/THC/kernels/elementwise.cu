/* Planning for the elementwise kernel. */
#include "THC/kernels/elementwise.cuh"

namespace thc
{
namespace
{

/* With room for partial chunks and tiles, which at most quadruple the threads. */
constexpr int64_t MAX_ELEMENTS = 1 << 29, MAX_OFFSET = 1 << 30;

/* The dimension to halve if the loop is too large for one launch, or else -1. */
int dim_to_split(const th_loop &loop)
{
    int widest = 0;
    int64_t widest_reach = 0;
    bool fits = loop.count <= MAX_ELEMENTS;
    for (int k = 0; k < loop.operands; k++) {
        int64_t extent = 0;
        for (int d = 0; d < loop.rank; d++) {
            const int64_t reach = (loop.size[d] - 1) * std::max<int64_t>(loop.stride[d][k], 1);
            extent += reach;
            if (reach > widest_reach) {
                widest = d;
                widest_reach = reach;
            }
        }
        fits &= extent <= MAX_OFFSET;
    }
    return fits ? -1 : widest;
}

bool rows_are_aligned(const th_loop &loop, int chunk)
{
    bool aligned = is_aligned(loop.data[0], chunk * th_width(loop.type[0]));
    for (int d = 1; d < loop.rank; d++)
        aligned &= loop.stride[d][0] % chunk == 0;
    return aligned;
}

void plan_chunks(ChunkPlan &plan, th_loop loop, int chunk)
{
    constexpr int TILE_ROWS = 16, MIN_CHUNKS_TO_REALIGN = 4;
    plan.tile_shift = 0;
    if (const int crossing = th_crossing_dim(&loop)) {
        th_swap_loop_dims(&loop, 1, crossing);
        while ((1 << plan.tile_shift) < std::min<int64_t>(loop.size[1], TILE_ROWS))
            plan.tile_shift++;
    }
    plan.realign =
        loop.stride[0][0] == 1 && loop.size[0] >= MIN_CHUNKS_TO_REALIGN * chunk && !rows_are_aligned(loop, chunk);
    plan.origin = uint32_t(uintptr_t(loop.data[0]) / th_width(loop.type[0]));
    plan.length = uint32_t(loop.size[0]);
    plan.rows = loop.rank > 1 ? uint32_t(loop.size[1]) : 1;
    plan.outer_rank = loop.rank - 1;

    const int64_t chunks = th_ceil_div(loop.size[0] + (plan.realign ? chunk - 1 : 0), chunk);
    plan.threads = uint32_t(chunks << plan.tile_shift);
    for (int k = 0; k < loop.operands; k++) {
        plan.data[k] = loop.data[k];
        plan.step[k] = loop.size[0] > 1 ? uint32_t(loop.stride[0][k]) : 1;
    }
    for (int d = 1; d < loop.rank; d++) {
        const int64_t size = d == 1 ? th_ceil_div(loop.size[1], 1 << plan.tile_shift) : loop.size[d];
        plan.chunks = Divider(chunks);
        plan.threads *= uint32_t(size);
        plan.dim[d - 1].size = Divider(size);
        for (int k = 0; k < TH_MAX_OPERANDS; k++)
            plan.dim[d - 1].stride[k] = k < loop.operands ? uint32_t(loop.stride[d][k]) : 0;
    }
}

} // namespace

THStatus launch_chunks(th_call *call, const th_loop &loop, int chunk, const void *kernel, const void *op)
{
    if (const int dim = dim_to_split(loop); dim >= 0) {
        /* A round cut keeps the second part as well aligned as the first. */
        const int64_t size = loop.size[dim], cut = size > 64 ? size / 32 * 16 : size / 2;
        th_loop part = loop;
        part.size[dim] = cut;
        part.count = loop.count / size * cut;
        TH_TRY(launch_chunks(call, part, chunk, kernel, op));
        part.size[dim] = size - cut;
        part.count = loop.count - part.count;
        for (int k = 0; k < loop.operands; k++)
            part.data[k] += cut * loop.stride[dim][k] * th_width(loop.type[k]);
        return launch_chunks(call, part, chunk, kernel, op);
    }

    ChunkPlan plan;
    plan_chunks(plan, loop, chunk);
    void *arguments[] = {&plan, const_cast<void *>(op)};
    return launch_kernel(call, kernel, {unsigned(th_ceil_div(plan.threads, ELEMENTWISE_THREADS)), ELEMENTWISE_THREADS},
                         arguments);
}

} // namespace thc
