/* Planning for the elementwise kernel. */
#include <algorithm>

#include "THC/kernels/elementwise.cuh"

namespace thc
{
namespace
{

/* With room for partial tiles. */
constexpr int64_t MAX_ELEMENTS = 1 << 29, MAX_OFFSET = 1 << 30;

int64_t bytes_of(const th_loop &loop, int k)
{
    int64_t bytes = th_width(loop.type[k]);
    for (int d = 0; d < loop.rank; d++)
        bytes *= loop.stride[d][k] > 0 ? loop.size[d] : 1;
    return bytes;
}

/* Whether operand k has step n of the loop at offset n. */
bool is_flat(const th_loop &loop, int k)
{
    int64_t stride = 1;
    for (int d = 0; d < loop.rank; stride *= loop.size[d++])
        if (loop.stride[d][k] != stride)
            return false;
    return true;
}

/* Whether each of operand k's packs is contiguous and aligned, if the first follows `head` elements. */
bool has_whole_packs(const th_loop &loop, int k, int pack, int64_t head)
{
    const int64_t width = th_width(loop.type[k]), alignment = th_min(pack * width, sizeof(uint4));
    bool aligned_rows = head == 0 && loop.stride[0][k] == 1 && loop.size[0] % pack == 0;
    for (int d = 1; d < loop.rank; d++)
        aligned_rows &= loop.stride[d][k] * width % alignment == 0;
    return is_aligned(loop.data[k] + head * width, alignment) && (aligned_rows || is_flat(loop, k));
}

int64_t head_of(const th_loop &loop, int pack)
{
    const uintptr_t width = th_width(loop.type[0]);
    return int64_t(-reinterpret_cast<uintptr_t>(loop.data[0]) % (pack * width) / width);
}

} // namespace

int64_t last_offset(const th_loop &loop, int k)
{
    int64_t last = 0;
    for (int d = 0; d < loop.rank; d++)
        last += (loop.size[d] - 1) * loop.stride[d][k];
    return last;
}

int closest_dim(const th_loop &loop, int k)
{
    int best = 0;
    for (int d = 1; d < loop.rank; d++)
        if (loop.stride[d][k] != 0 && loop.stride[d][k] < loop.stride[best][k])
            best = d;
    return best;
}

int crossing_input(const th_loop &loop)
{
    int input = 0;
    for (int k = 1; k < loop.operands; k++)
        if (closest_dim(loop, k) > 0 && (input == 0 || bytes_of(loop, k) > bytes_of(loop, input)))
            input = k;
    return input;
}

bool is_too_large(const th_loop &loop)
{
    bool fits = loop.count <= MAX_ELEMENTS;
    for (int k = 0; k < loop.operands; k++)
        fits &= last_offset(loop, k) <= MAX_OFFSET;
    return !fits;
}

void halve(const th_loop &loop, th_loop (&halves)[2])
{
    const auto reach = [&](int d) {
        return (loop.size[d] - 1) * th_max(*std::max_element(loop.stride[d], loop.stride[d] + loop.operands), 1);
    };
    int dim = 0;
    for (int d = 1; d < loop.rank; d++)
        dim = reach(d) > reach(dim) ? d : dim;
    /* A round cut keeps the second half as well aligned as the first. */
    const int64_t size = loop.size[dim], cut = size > 64 ? size / 32 * 16 : size / 2;
    for (int half = 0; half < 2; half++) {
        halves[half] = loop;
        halves[half].size[dim] = half ? size - cut : cut;
        halves[half].count = loop.count / size * halves[half].size[dim];
    }
    for (int k = 0; k < loop.operands; k++)
        halves[1].data[k] += cut * loop.stride[dim][k] * th_width(loop.type[k]);
}

/* Other kernels run forwards, so only one of these can have ended at the start of an operand. */
bool runs_backwards(const th_call *call, const th_loop &loop)
{
    static thread_local const char *ended_at[TH_MAX_OPERANDS];
    int64_t bytes = 0;
    for (int k = 0; k < loop.operands; k++)
        bytes += bytes_of(loop, k);
    if (bytes < thc_properties(call)->l2CacheSize / 2)
        return false;
    char *const *end = loop.data + loop.operands;
    const bool backwards = std::find_first_of(loop.data, end, ended_at, ended_at + TH_MAX_OPERANDS) == end;
    for (int k = 0; k < TH_MAX_OPERANDS; k++)
        ended_at[k] = backwards && k < loop.operands ? loop.data[k] : nullptr;
    return backwards;
}

bool suits_packs(const th_loop &loop, int pack)
{
    return loop.rank <= PackPlan::RANK && (loop.rank == 1 || loop.size[0] >= pack) && crossing_input(loop) == 0 &&
           has_whole_packs(loop, 0, pack, head_of(loop, pack));
}

THStatus launch_packs(th_call *call, const th_loop &loop, int pack, const void *kernel, const void *op)
{
    const int64_t head = th_min(head_of(loop, pack), loop.count), packs = (loop.count - head) / pack;
    PackPlan plan = {};
    plan.threads = uint32_t(loop.count - packs * (pack - 1));
    plan.packs = uint32_t(packs);
    plan.head = uint32_t(head);
    plan.has_rows = loop.rank > 1;
    plan.backwards = runs_backwards(call, loop);
    for (int k = 0; k < loop.operands; k++) {
        plan.data[k] = loop.data[k];
        plan.whole_inputs |= uint32_t(has_whole_packs(loop, k, pack, head)) << k;
        plan.step[k] = uint32_t(loop.stride[0][k]);
    }
    for (int d = 0; plan.has_rows && d < PackPlan::RANK - 1; d++) {
        const bool is_inner = d + 1 < loop.rank;
        plan.size[d] = Divider(is_inner ? loop.size[d] : loop.count);
        for (int k = 0; is_inner && k < loop.operands; k++)
            plan.jump[d][k] = uint32_t(loop.stride[d + 1][k] - loop.size[d] * loop.stride[d][k]);
    }
    constexpr int threads = 256;
    void *arguments[] = {&plan, const_cast<void *>(op)};
    return launch_kernel(call, kernel, {unsigned(th_ceil_div(plan.threads, threads)), unsigned(threads)}, arguments);
}

} // namespace thc
