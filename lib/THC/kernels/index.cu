/* The index primitive: checks the indices, and chooses a kernel. */
#include "TH/THGeneral.h"
#include "THC/kernels/index_items.cuh"
#include "THC/kernels/index_lines.cuh"
#include "THC/kernels/index_ordered.cuh"
#include "core/base/copy.h"

namespace thc
{
namespace
{

constexpr int SEARCH_THREADS = 512, SEARCH_BATCH = 8;
constexpr int MAX_DIGESTS = 256;

/* Each block sums up its share of the indices as a single one, which is bad if any is. Without `digests` it reports. */
__global__ void __launch_bounds__(SEARCH_THREADS)
    search(const __grid_constant__ Offsets<1> offsets, int64_t count, const int64_t *indices,
           const __grid_constant__ IndexChecks checks, int64_t *digests)
{
    await_turn();
    __shared__ unsigned long long digest;
    if (threadIdx.x == 0)
        digest = checks.good_index();
    __syncthreads();

    const int64_t span = int64_t(gridDim.x) * SEARCH_THREADS;
    for (int64_t first = blockIdx.x * SEARCH_THREADS + threadIdx.x; first < count; first += span * SEARCH_BATCH) {
        int64_t index[SEARCH_BATCH];
#pragma unroll
        for (int i = 0; i < SEARCH_BATCH; i++) {
            /* From the end, so that the start is in the cache for the next kernel. */
            const int64_t step = count - 1 - first - i * span;
            int64_t offset[1] = {step * offsets.dim[0].stride[0]};
            if (offsets.rank > 1 && step >= 0)
                offsets.at(step, offset);
            index[i] = step >= 0 ? indices[offset[0]] : checks.good_index();
        }
#pragma unroll
        for (int i = 0; i < SEARCH_BATCH; i++)
            if (th_is_bad_index(checks.range, index[i]))
                atomicExch(&digest, index[i]);
    }
    __syncthreads();
    if (threadIdx.x == 0 && digests)
        digests[blockIdx.x] = digest;
    else if (threadIdx.x == 0)
        checks.report_if_bad(digest);
}

/* Sets up the checks, and launches any that must come first. */
THStatus check_indices(th_call *call, const struct th_index &problem, IndexChecks &checks)
{
    checks.range = problem.range;
    checks.guard = {};
    TH_TRY(thc_open_fault_sink(call, &checks.sink));
    const bool alone = problem.action == TH_CHECK_INDEX || thc_is_synchronous();
    if (!alone && !problem.all_or_nothing)
        return TH_OK;

    const th_view distinct = th_distinct_indices(&problem), *const views[] = {&distinct};
    const auto *indices = reinterpret_cast<const int64_t *>(distinct.data);
    th_loop loop;
    th_plan(&loop, views, 1, TH_MEMORY_ORDER);

    /* Rereading the list in every block beats a launch if it is as short as the digests, or if the blocks are few. */
    constexpr int64_t SHORT_LIST = 4096, FEW_VALUES = 1 << 19;
    const int64_t values = th_count(&problem.values.shape);
    if (!alone && loop.count <= (values <= FEW_VALUES       ? SHORT_LIST
                                 : values <= 8 * FEW_VALUES ? SHORT_LIST / 4
                                                            : MAX_DIGESTS)) {
        checks.guard = {indices, loop.stride[0][0], int(loop.count)};
        return TH_OK;
    }

    const int blocks = int(th_min(MAX_DIGESTS, th_ceil_div(loop.count, SEARCH_THREADS * SEARCH_BATCH)));
    int64_t *digests = nullptr;
    if (!alone) {
        TH_TRY(th_scratch(call, blocks, sizeof *digests, &digests));
        checks.guard = {digests, 1, blocks};
    }
    TH_TRY(launch(call, search, {blocks, SEARCH_THREADS}, Offsets<1>(loop), loop.count, indices, checks, digests));
    return thc_is_synchronous() ? thc_wait(call) : TH_OK;
}

/* Whether row-major order jumps about in memory, but for runs that are shorter than a sector. */
bool is_turned(const th_view &view)
{
    constexpr int64_t SECTOR_BYTES = 32;
    const th_view *const views[] = {&view};
    th_loop loop;
    th_plan(&loop, views, 1, TH_ROW_MAJOR);
    const int first = loop.stride[0][0] == 1 && loop.size[0] * th_width(view.type) < SECTOR_BYTES;
    for (int d = first + 1; d < loop.rank; d++)
        if (loop.stride[d][0] < loop.stride[first][0])
            return true;
    return false;
}

/* If whole slices are read across those that are written, a copy, which turns them in tiles, saves scattered accesses.
 */
THStatus turn_source(th_call *call, struct th_index &p)
{
    const int64_t count_worth_a_copy = p.action == TH_GATHER ? 1 << 21 : 1 << 18;
    if (p.action == TH_CHECK_INDEX || !p.all_or_nothing || !p.values.data)
        return TH_OK;
    th_view &source = p.action == TH_GATHER ? p.table : p.values, &target = p.action == TH_GATHER ? p.values : p.table;
    const int64_t count = th_count(&source.shape);
    const bool turns = count >= count_worth_a_copy && count <= th_count(&p.values.shape) && th_is_dense(&target) &&
                       !th_may_overlap_itself(&source) && is_turned(source);
    return turns ? th_make_dense(call, &source, source.type) : TH_OK;
}

} // namespace
} // namespace thc

THStatus th_cuda_index(th_call *call, const struct th_index *given)
{
    struct th_index turned = *given;
    const struct th_index *problem = &turned;
    TH_TRY(thc::turn_source(call, turned));
    thc::IndexPlan plan(*problem);
    TH_TRY(thc::check_indices(call, *problem, plan.checks));
    if (problem->action == TH_CHECK_INDEX)
        return TH_OK;
    th_plan_index(problem, &plan.loop, &plan.places);
    const th_view distinct = th_distinct_indices(problem);
    plan.streams =
        th_count(&distinct.shape) == plan.loop.count && plan.loop.count > thc_properties(call)->l2CacheSize / 32;
    if (problem->action == TH_SCATTER_ADD && th_is_floating(problem->table.type) && THGetDeterministic())
        return thc::add_in_order(call, plan);
    const bool by_lines = thc::ShortList(*problem).count <= 1 && thc::suits_lines(call, plan);
    return by_lines ? thc::index_lines(call, plan) : thc::index_items(call, plan);
}
