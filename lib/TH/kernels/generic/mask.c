/* The loops of the tally and compact primitives, each over at most PART elements. */

TH_VECTORIZED static int TYPED(count_flags)(const void *data, int64_t stride, int count)
{
    const real *flags = data;
    uint16_t set = 0;
    if (stride == 1)
        for (int64_t i = 0; i < count; i++)
            set += LOAD(flags[i]) != 0;
    else
        for (int64_t i = 0; i < count; i++)
            set += LOAD(flags[i * stride]) != 0;
    return set;
}

/* Lists where the flags are set. It has no branch, which random flags would defeat. */
static int TYPED(find_flags)(const void *data, int64_t stride, int count, uint16_t *restrict found)
{
    const real *flags = data;
    int64_t set = 0;
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++) {
        found[set] = (uint16_t)i;
        set += LOAD(flags[i * stride]) != 0;
    }
    return (int)set;
}

static void TYPED(move_found)(const struct th_compact *problem, void *packed_data, void *spread_data,
                              int64_t spread_stride, const uint16_t *found, int count)
{
    real *restrict packed = packed_data, *restrict spread = spread_data;
    const int64_t packed_stride = problem->packed.stride[0];
    if (problem->action == TH_PACK)
        for (int64_t i = 0; i < count; i++)
            packed[i * packed_stride] = spread[found[i] * spread_stride];
    else
        for (int64_t i = 0; i < count; i++)
            spread[found[i] * spread_stride] = packed[i * packed_stride];
}
