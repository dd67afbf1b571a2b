/* A row's result for some of the keys, and how those for all its keys join. Scores count in some positive `unit`. */
#pragma once

#include "THC/kernels/attention_fragments.cuh"

namespace thc
{

/* The peak score, the sum of the weights, and the values so weighted. */
template <int SIZE>
struct alignas(16) Partial {
    float peak, sum;
    float4 weighted[SIZE / 4];
};

/* Four columns of one. */
struct PartialColumns {
    float peak, sum;
    float4 weighted;

    /* Those of the Partials at partial(i), for up to MOST values of i. */
    template <int MOST, typename Find>
    __device__ static PartialColumns join(Find partial, int count, int column, float unit)
    {
        PartialColumns all = {-INFINITY, 0, {}};
        PartialColumns parts[MOST];
#pragma unroll
        for (int i = 0; i < MOST; i++) {
            parts[i] = i < count ? PartialColumns{partial(i)->peak, partial(i)->sum, partial(i)->weighted[column]}
                                 : PartialColumns{-INFINITY, 0, {}};
            all.peak = fmaxf(all.peak, parts[i].peak);
        }
#pragma unroll
        for (const PartialColumns &part : parts) {
            const float factor = decay(part.peak - shift_for(all.peak), unit);
            const float4 more = part.weighted, old = all.weighted;
            all.sum += factor * part.sum;
            all.weighted = {old.x + factor * more.x, old.y + factor * more.y, old.z + factor * more.z,
                            old.w + factor * more.w};
        }
        return all;
    }

    /* Once all the keys are in. */
    template <typename T>
    __device__ void store(const th_attention &p, const RowTile &tile, QueryRow row, int column, float unit) const
    {
        const float factor = sum == 0 ? 0 : __frcp_rn(sum);
        const float4 w = weighted;
        if (column * 4 < int(p.value_size))
            reinterpret_cast<uint2 *>(row_of<T>(p.output, tile.entry, row.head, row.query))[column] = {
                rounded_pair<T>(w.x * factor, w.y * factor), rounded_pair<T>(w.z * factor, w.w * factor)};
        if (column == 0)
            store_log_sum(p, (tile.entry * p.heads + row.head) * p.queries + row.query, peak * unit, sum);
    }
};

} // namespace thc
