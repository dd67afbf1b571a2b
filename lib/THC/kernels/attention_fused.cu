#include "THC/kernels/attention_fused.cuh"

#include "THC/kernels/attention_terms.cuh"
#include "THC/kernels/attention_tiles.cuh"
#include "THC/libraries/cudnn_attention.h"

namespace thc
{
namespace
{

constexpr int FUSED_THREADS = 256, ROWS = FUSED_THREADS / WARP; /* a warp takes a row */
constexpr int64_t PACK = 8, MOST_COPIED = 1 << 27;

/* `joined` has the bias where the mask allows, and else minus infinity. */
template <typename T>
__global__ void __launch_bounds__(FUSED_THREADS)
    join_masks(const __grid_constant__ th_attention p, th_heads joined, int64_t heads, int64_t queries, int64_t rows)
{
    await_turn();
    const int64_t row = blockIdx.x * int64_t(ROWS) + threadIdx.x / WARP;
    if (row >= rows)
        return;
    const int64_t query = row % queries, head = row / queries % heads, entry = row / queries / heads;
    const th_query_place place = th_place_of_query(&p, entry, head, query);
    T *out = row_of<T>(joined, entry, head, query);
    for (int64_t j = threadIdx.x % WARP; j < th_ceil_div(p.keys, PACK) * PACK; j += WARP)
        out[j] = T(j < p.keys ? masked<T>(p, place, j, 0) : -INFINITY);
}

/* Gives the queries that see no key their results, on which cuDNN makes no promise. */
template <typename T>
__global__ void __launch_bounds__(FUSED_THREADS) mend_blind_queries(const __grid_constant__ th_attention p)
{
    await_turn();
    const int64_t row = blockIdx.x * int64_t(ROWS) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (row >= p.batch * p.heads * p.queries)
        return;
    const int64_t query = row % p.queries, head = row / p.queries % p.heads, entry = row / p.queries / p.heads;
    const th_query_place place = th_place_of_query(&p, entry, head, query);
    for (int64_t first = 0; first < place.seen; first += WARP)
        if (__any_sync(ALL_LANES, first + lane < place.seen && masked<T>(p, place, first + lane, 0) != -INFINITY))
            return;
    T *out = row_of<T>(p.output, entry, head, query);
    for (int64_t e = lane; e < p.value_size; e += WARP)
        out[e * p.output.stride[3]] = T(0.0F);
    if (lane == 0)
        store_log_sum(p, place.index, -INFINITY, 0.0F);
}

Grid grid_for(int64_t rows)
{
    return {unsigned(th_ceil_div(rows, ROWS)), FUSED_THREADS};
}

/* Replaces the masks by one bias that cuDNN can read. */
template <typename T>
THStatus make_one_bias(th_call *call, th_attention &p)
{
    th_shape shape = thc_shape_of_mask(&p, &p.bias);
    if (!p.mask.data && thc_cudnn_can_read(&p.bias, &shape))
        return TH_OK;
    const th_shape of_mask = thc_shape_of_mask(&p, &p.mask);
    for (int d = 0; d < 3; d++)
        shape.size[d] = th_max(shape.size[d], of_mask.size[d]);
    shape.size[3] = th_ceil_div(p.keys, PACK) * PACK;
    if (th_count(&shape) > MOST_COPIED)
        return th_fail(TH_UNAVAILABLE, "the mask is too large to convert for it");
    th_view view;
    TH_TRY(th_scratch_view(call, &view, p.type, &shape));
    const th_heads joined = th_heads_of(&view);
    const int64_t rows = th_count(&shape) / shape.size[3];
    TH_TRY(launch(call, join_masks<T>, grid_for(rows), p, joined, shape.size[1], shape.size[2], rows));
    p.bias = joined;
    p.mask = th_heads();
    return TH_OK;
}

template <typename T>
THStatus attend_masked(th_call *call, th_attention p)
{
    TH_TRY(make_one_bias<T>(call, p));
    TH_TRY(thc_cudnn_attention(call, &p));
    return p.backward ? TH_OK : launch(call, mend_blind_queries<T>, grid_for(p.batch * p.heads * p.queries), p);
}

} // namespace

THStatus attend_masked_by_tiles(th_call *call, th_attention p)
{
    const bool is_read_as_it_is = !p.bias.data && (!p.mask.data || comes_in_packs(p.mask, 0, 16));
    if (!is_read_as_it_is)
        TH_TRY(p.type == TH_Half ? make_one_bias<__half>(call, p) : make_one_bias<__nv_bfloat16>(call, p));
    return attend_by_tiles(call, p);
}

THStatus attend_fused(th_call *call, const th_attention &problem)
{
    if (const char *objection = thc_cudnn_objection(call, &problem))
        return th_fail(TH_UNAVAILABLE, "%s", objection);
    th_attention p = problem;
    if (!p.log_sum)
        TH_TRY(th_scratch(call, p.batch * p.heads * p.queries, sizeof(float), &p.log_sum));
    if (!p.bias.data && !p.mask.data)
        return thc_cudnn_attention(call, &p);
    return p.type == TH_Half ? attend_masked<__half>(call, p) : attend_masked<__nv_bfloat16>(call, p);
}

} // namespace thc
