/* Attention: the choice of a method, and the kernel for the one that goes by blocks. */
#include <cinttypes>
#include <cstdio>

#include "THC/kernels/attention_fragments.cuh"
#include "THC/kernels/attention_fused.cuh"
#include "THC/kernels/attention_short.cuh"
#include "THC/kernels/attention_single.cuh"
#include "THC/kernels/attention_strips.cuh"
#include "THC/kernels/attention_tiles.cuh"
#include "THC/kernels/team.cuh"
#include "THC/libraries/cudnn_options.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256;
constexpr int64_t BLOCK_QUERIES = 256, BLOCK_NUMBERS = 1 << 25, LONGEST_FOR_A_WARP = 1024;

/* A team of a warp or of the whole block takes a row. A score stays as it is until the last pass. */
template <typename T>
__global__ void __launch_bounds__(THREADS)
    weigh_rows(const __grid_constant__ th_attention p, const __grid_constant__ th_score_block block, int team)
{
    await_turn();
    using Number = number_t<T>;
    const int64_t rows = block.entries * block.heads * block.queries;
    const int64_t own_row = blockIdx.x * int64_t(THREADS / team) + threadIdx.x / team, row = th_min(own_row, rows - 1);
    const th_query_place place = th_place_of_row(&p, &block, row);
    const int64_t member = threadIdx.x % team, seen = own_row < rows ? place.seen : 0;
    Number *weights = static_cast<Number *>(block.scores) + row * block.keys;
    Number *slopes = p.backward ? static_cast<Number *>(block.slopes) + row * block.keys : nullptr;
    const uint64_t dropped = th_successes(p.dropout);
    const Number gain = Number(th_dropout_gain(&p));
    const auto kept = [&](int64_t j) -> Number {
        if (!p.seed)
            return 1;
        const th_block words = th_dropout_words(&p, &place, j);
        const uint32_t word = j % 4 < 2 ? (j % 2 ? words.word[1] : words.word[0])
                              : j % 2   ? words.word[3]
                                        : words.word[2];
        return word < dropped ? 0 : gain;
    };

    Number peak = -INFINITY, sum = 0, slope_sum = 0;
    for (int64_t j = member; j < seen; j += team)
        peak = fmax(peak, masked<T>(p, place, j, weights[j]));
    peak = across_team(peak, team, Number(-INFINITY), Greater());
    const auto term = [&](int64_t j) { return exp(masked<T>(p, place, j, weights[j]) - shift_for(peak)); };
    for (int64_t j = member; j < seen; j += team) {
        const Number weight = term(j);
        sum += weight;
        if (p.backward)
            slope_sum += weight * kept(j) * slopes[j];
    }
    sum = across_team(sum, team, Number(0), Add());
    slope_sum = across_team(slope_sum, team, Number(0), Add());
    if (own_row >= rows)
        return;
    if (member == 0 && !p.backward)
        store_log_sum(p, place.index, peak, sum);
    const Number factor = sum == 0 ? 0 : 1 / sum;
    for (int64_t j = member; j < block.keys; j += team) {
        const Number weight = j < seen ? term(j) * factor : 0, share = j < seen ? kept(j) : 0;
        weights[j] = weight * share;
        if (p.backward)
            slopes[j] = j < seen ? weight * (share * slopes[j] - slope_sum * factor) : 0;
    }
}

THStatus weigh(th_call *call, const th_attention *problem, const th_score_block *block)
{
    const int team = block->keys <= LONGEST_FOR_A_WARP ? WARP : THREADS;
    const int64_t blocks = th_ceil_div(block->entries * block->heads * block->queries, THREADS / team);
    TH_REQUIRE(blocks <= INT32_MAX, 0, "too many heads share one key head");
    return with_floating_type(problem->type, [&](auto zero) {
        return launch(call, weigh_rows<decltype(zero)>, {unsigned(blocks), THREADS}, *problem, *block, team);
    });
}

void explain(const th_attention &p, const char *method, const char *reason = "")
{
    if (thc_explains())
        fprintf(stderr,
                "THC: %s attention%s, batch %" PRId64 ", heads %" PRId64 "/%" PRId64 ", %" PRId64 " x %" PRId64
                ", size %" PRId64 "%s%s: %s%s\n",
                th_type_name(p.type), p.backward ? " backward" : "", p.batch, p.heads, p.key_heads, p.queries, p.keys,
                p.size, th_is_causal(&p) ? ", causal" : "", p.bias.data || p.mask.data ? ", masked" : "", method,
                reason);
}

/* cuDNN takes most of a second to compile a kernel, which then gains only on much work without a mask. It gains sooner
 * with causality, under which tiles have uneven work. Short sequences leave its own tiles mostly empty. */
bool prefers_tiles(const th_call *call, const th_attention &p)
{
    constexpr int64_t SIDE = 64;
    if (p.bias.data || p.mask.data || th_max(p.queries, p.keys) <= SIDE)
        return true;
    /* For the scores, with lengths rounded up to a unit. */
    const auto multiplications = [&](int64_t unit) {
        const auto padded = [&](int64_t count) { return double(th_ceil_div(count, unit) * unit); };
        const double size = p.size > SIDE ? 2 * SIDE : padded(p.size);
        return double(p.batch * p.key_heads) * padded(p.heads / p.key_heads * p.queries) * padded(p.keys) * size;
    };
    if (th_is_causal(&p))
        return multiplications(1) < 0x1p29;
    return multiplications(SIDE) < (splits_tiles(call, p) ? 0.85 : 0.7) * 0x1p30;
}

/* The kernel for short sequences takes time for each score, and cuDNN for each head. */
bool prefers_short(const th_call *call, const th_attention &p)
{
    constexpr int64_t OF_SCORE = 64, LITTLE_WORK = 3 << 14; /* in multiplications; the second for a head */
    constexpr int64_t FEW_HEADS = 2;                        /* for a multiprocessor */
    return p.queries * p.keys * (p.size + OF_SCORE) <= LITTLE_WORK ||
           p.batch * p.heads <= FEW_HEADS * multiprocessors(call);
}

/* A method that proves unavailable leaves nothing behind. */
template <typename Method>
THStatus attempt(th_call *call, const th_attention &p, Method method, const char *name)
{
    const int mark = call->scratch_count;
    const THStatus status = method(call, p);
    if (status == TH_OK)
        explain(p, name);
    if (status == TH_UNAVAILABLE)
        th_release_scratch(call, mark);
    return status;
}

THStatus attend(th_call *call, const th_attention &p)
{
    if (const th_attention_step alone = {p, {}, {}, nullptr, nullptr, 0, {}}; !p.last && suits_strips(call, alone)) {
        explain(p, "by strips");
        return attend_by_strips(call, alone);
    }
    if (suits_single_query(p)) {
        explain(p, "the kernel for one query");
        return attend_single_query(call, p);
    }
    if (is_short(p)) {
        const THStatus status = prefers_short(call, p) ? TH_UNAVAILABLE : attempt(call, p, attend_fused, "cuDNN");
        if (status != TH_UNAVAILABLE)
            return status;
        explain(p, "the kernel for short sequences");
        return differentiate_short(call, p);
    }
    const bool suits_tiles = !p.last && suits_tensor_cores(call, p), tiles_lead = suits_tiles && prefers_tiles(call, p);
    THStatus status = tiles_lead ? attempt(call, p, attend_masked_by_tiles, "by tiles") : TH_UNAVAILABLE;
    if (status == TH_UNAVAILABLE)
        status = attempt(call, p, attend_fused, "cuDNN");
    if (status == TH_UNAVAILABLE && suits_tiles && !tiles_lead)
        status = attempt(call, p, attend_masked_by_tiles, "by tiles");
    if (status != TH_UNAVAILABLE)
        return status;
    explain(p, "by blocks, and not by cuDNN: ", th_failure_message());
    static const th_block_method method = {BLOCK_QUERIES, BLOCK_NUMBERS, weigh};
    return th_attend_by_blocks(call, &p, &method);
}

} // namespace
} // namespace thc

THStatus th_cuda_attention(th_call *call, const th_attention *problem)
{
    return thc::attend(call, *problem);
}

THStatus th_cuda_attention_step(th_call *call, const th_attention_step *problem)
{
    if (!thc::suits_strips(call, *problem))
        return th_step_in_parts(call, problem);
    thc::explain(problem->attention, "a step by strips");
    return thc::attend_by_strips(call, *problem);
}
