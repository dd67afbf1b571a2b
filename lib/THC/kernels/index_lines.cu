/* Indexing along the table's innermost dimension. A block works on one line of the table in shared memory, so that
 * device memory sees only whole lines and never the scattered accesses. */
#include <cuda_pipeline_primitives.h>

#include "THC/kernels/index_lines.cuh"

namespace thc
{
namespace
{

constexpr int MAX_THREADS = 512, LINE_BATCH = 8;
constexpr int VECTOR = sizeof(uint4);

/* Between a line and its image, which are equally aligned. A copy to the image must be waited for. */
template <bool TO_SHARED, typename T>
__device__ void copy_line(T *to, const T *from, int length)
{
    constexpr int LANES = VECTOR / sizeof(T);
    const int head = min(length, int(-reinterpret_cast<uintptr_t>(from) % VECTOR / sizeof(T)));
    const int tail = length - (length - head) % LANES, thread = threadIdx.x;
    for (int i = head + thread * LANES; i < tail; i += blockDim.x * LANES) {
        if constexpr (TO_SHARED)
            __pipeline_memcpy_async(to + i, from + i, VECTOR);
        else
            *reinterpret_cast<uint4 *>(to + i) = *reinterpret_cast<const uint4 *>(from + i);
    }
    const int loose = thread < head ? thread : tail + thread - head;
    if (loose < length)
        to[loose] = from[loose];
    if constexpr (TO_SHARED)
        __pipeline_commit();
}

/* A plain scatter never reads the line. It marks the entries that it sets, and stores only those. */
template <th_index_action ACTION, typename T>
__global__ void THC_LAUNCH_BOUNDS(MAX_THREADS, 3)
    move_line(const __grid_constant__ Offsets<TH_INDEX_OPERANDS> lines, int count, const IndexOperands<T> operands,
              const __grid_constant__ IndexChecks checks)
{
    await_turn();
    extern __shared__ uint4 buffer[];
    if (checks.refuses())
        return;
    int64_t offset[TH_INDEX_OPERANDS];
    lines.at(blockIdx.x, offset);
    T *line = operands.table + offset[TH_TABLE], *values = operands.values + offset[TH_VALUES];
    const int64_t *indices = operands.index + offset[TH_INDEX];
    const int length = int(checks.range.length);
    T *image = reinterpret_cast<T *>(buffer) + reinterpret_cast<uintptr_t>(line) % VECTOR / sizeof(T);
    bool *marks = reinterpret_cast<bool *>(image + length);

    if constexpr (ACTION == TH_SCATTER) {
        for (int i = threadIdx.x; i < length; i += blockDim.x)
            marks[i] = false;
    } else {
        copy_line<true>(image, line, length);
    }

    int64_t suspect = checks.good_index();
    for (int start = 0; start < count; start += blockDim.x * LINE_BATCH) {
        const int first = start + threadIdx.x / WARP * WARP * LINE_BATCH + threadIdx.x % WARP;
        int64_t index[LINE_BATCH];
        T value[LINE_BATCH];
#pragma unroll
        for (int i = 0; i < LINE_BATCH; i++) {
            const bool live = first + i * WARP < count;
            index[i] = live ? indices[first + i * WARP] : checks.good_index();
            value[i] = operands.fill;
            if (ACTION != TH_GATHER && live && operands.values)
                value[i] = __ldcs(&values[first + i * WARP]);
        }
        if (start == 0) { /* the line and the first batch travel together */
            __pipeline_wait_prior(0);
            __syncthreads();
        }
#pragma unroll
        for (int i = 0; i < LINE_BATCH; i++) {
            const uint64_t position = uint64_t(index[i]) - checks.range.base;
            const bool good = position < uint64_t(length), live = first + i * WARP < count;
            suspect = good ? suspect : index[i];
            if constexpr (ACTION == TH_GATHER) {
                if (live)
                    values[first + i * WARP] = good ? image[int(position)] : T();
            } else if constexpr (ACTION == TH_SCATTER) {
                if (live && good) {
                    image[int(position)] = value[i];
                    marks[int(position)] = true;
                }
            } else if (live && good) {
                atomic_add(&image[int(position)], value[i]);
            }
        }
    }
    checks.report_if_bad(suspect);

    if constexpr (ACTION == TH_SCATTER) {
        __syncthreads();
#pragma unroll 4
        for (int i = threadIdx.x; i < length; i += blockDim.x)
            if (marks[i])
                line[i] = image[i];
    } else if constexpr (ACTION == TH_SCATTER_ADD) {
        __syncthreads();
        copy_line<false>(line, image, length);
    }
}

size_t shared_bytes(const struct th_index &problem)
{
    return problem.range.length * (th_width(problem.table.type) + (problem.action == TH_SCATTER)) + 2 * VECTOR;
}

/* The loop without its innermost dimension. */
th_loop outer_loop(th_loop loop)
{
    loop.count /= loop.size[0];
    loop.rank--;
    memmove(loop.size, loop.size + 1, loop.rank * sizeof loop.size[0]);
    memmove(loop.stride, loop.stride + 1, loop.rank * sizeof loop.stride[0]);
    return loop;
}

template <th_index_action ACTION, typename T>
THStatus launch_lines(th_call *call, const IndexPlan &plan)
{
    constexpr size_t DEFAULT_SHARED_BYTES = 48 << 10;
    const auto kernel = move_line<ACTION, T>;
    const th_loop lines = outer_loop(plan.loop);
    const int64_t count = plan.loop.size[0], warps = th_ceil_div(th_max(count, plan.places.count), WARP * LINE_BATCH);
    const Grid grid = {unsigned(lines.count), unsigned(th_min(warps * WARP, MAX_THREADS)), shared_bytes(plan.problem)};
    if (grid.shared_bytes > DEFAULT_SHARED_BYTES)
        TH_TRY(THC_STATUS(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               int(thc_properties(call)->sharedMemPerBlockOptin))));
    return launch(call, kernel, grid, Offsets<TH_INDEX_OPERANDS>(lines), int(count), plan.operands<T>(), plan.checks);
}

} // namespace

/* There must be lines for a good share of the multiprocessors, with enough indices to occupy a block and touch most of
 * its sectors.
 */
bool suits_lines(const th_call *call, const IndexPlan &plan)
{
    constexpr int64_t MIN_COUNT = 512, MAX_COUNT = 1 << 30, MAX_ENTRIES_PER_INDEX = 8;
    const int64_t *along = plan.loop.stride[0], count = plan.loop.size[0], lines = plan.loop.count / count;
    return plan.problem.dim != TH_FLAT && along[TH_VALUES] == 1 && along[TH_INDEX] == 1 && along[TH_TABLE] == 0 &&
           plan.places.stride[0][0] == 1 && count >= MIN_COUNT && count <= MAX_COUNT &&
           count * MAX_ENTRIES_PER_INDEX >= plan.places.count && lines > multiprocessors(call) / 4 &&
           lines <= INT32_MAX && shared_bytes(plan.problem) <= thc_properties(call)->sharedMemPerBlockOptin;
}

THStatus index_lines(th_call *call, const IndexPlan &plan)
{
    const th_type type = plan.problem.table.type;
    if (plan.problem.action == TH_SCATTER_ADD)
        return with_atomic_type(type,
                                [&](auto zero) { return launch_lines<TH_SCATTER_ADD, decltype(zero)>(call, plan); });
    return with_width(type, [&](auto zero) {
        return plan.problem.action == TH_GATHER ? launch_lines<TH_GATHER, decltype(zero)>(call, plan)
                                                : launch_lines<TH_SCATTER, decltype(zero)>(call, plan);
    });
}

} // namespace thc
