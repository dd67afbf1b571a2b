/* The loops of the index primitive. Every index has been checked. */

TH_INLINE void TYPED(move)(th_index_action action, real *value, real *entry)
{
    if (action == TH_GATHER)
        *value = *entry;
    else if (action == TH_SCATTER)
        *entry = *value;
    else
        *entry = STORE(LOAD(*entry) + LOAD(*value));
}

TH_INLINE void TYPED(move_row)(th_index_action action, real *restrict values, int64_t values_stride,
                               real *restrict entries, int64_t entries_stride, int64_t count)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        TYPED(move)(action, &values[i * values_stride], &entries[i * entries_stride]);
}

TH_VECTORIZED static void TYPED(move_rows)(const index_work *work, char *const address[])
{
    const th_loop *loop = &work->loop, *places = work->places;
    const th_index_action action = work->action;
    const th_index_range range = work->range;
    const int64_t count = loop->size[0], rows = loop->size[1], bytes = count * (int64_t)sizeof(real);
    const int64_t *along = loop->stride[0], *down = loop->stride[1], *index = (const int64_t *)address[TH_INDEX];
    const int64_t values_down = down[TH_VALUES], index_down = down[TH_INDEX], table_down = down[TH_TABLE];
    const int64_t pitch = places->rank == 1 ? places->stride[0][0] : 0;
    const bool dense = along[TH_VALUES] == 1 && along[TH_TABLE] == 1;
    const uint64_t first = work->first, owned = work->end - first;
    const bool skips = owned != (uint64_t)range.length;
    const bool is_far = range.length * pitch * (int64_t)sizeof(real) > TH_NEAR_BYTES;
    real *const all_values = (real *)address[TH_VALUES], *const table = (real *)address[TH_TABLE];

    int64_t own[OWN_ROWS], unseen = 0; /* a ring of the rows at this thread's positions */
    uint64_t listed = 0, taken = 0;
    for (;;) {
        if (listed - taken <= ROWS_AHEAD) /* without a branch for each row, which the processor could not foresee */
            for (; unseen < rows && listed - taken < OWN_ROWS; unseen++) {
                own[listed % OWN_ROWS] = unseen;
                listed += th_position_of(range, index[unseen * index_down]) - first < owned;
            }
        if (taken == listed)
            return;
        const int64_t ahead = own[(listed - taken > ROWS_AHEAD ? taken + ROWS_AHEAD : listed - 1) % OWN_ROWS];
        const int64_t row = own[taken++ % OWN_ROWS];
        if (is_far)
            prefetch_row(&table[ahead * table_down + (int64_t)th_position_of(range, index[ahead * index_down]) * pitch],
                         bytes);
        if (skips)
            prefetch_row(&all_values[ahead * values_down], bytes);

        const uint64_t position = th_position_of(range, index[row * index_down]);
        real *values = &all_values[row * values_down];
        real *entries = &table[row * table_down + (pitch ? (int64_t)position * pitch : offset_of(places, position))];
        if (dense && action == TH_SCATTER_ADD)
            TYPED(move_row)(TH_SCATTER_ADD, values, 1, entries, 1, count);
        else if (dense)
            memcpy(action == TH_GATHER ? values : entries, action == TH_GATHER ? entries : values, bytes);
        else if (action == TH_SCATTER && along[TH_VALUES] == 0 && along[TH_TABLE] == 1)
            TYPED(move_row)(TH_SCATTER, values, 0, entries, 1, count);
        else if (action == TH_GATHER)
            TYPED(move_row)(TH_GATHER, values, along[TH_VALUES], entries, along[TH_TABLE], count);
        else if (action == TH_SCATTER_ADD)
            TYPED(move_row)(TH_SCATTER_ADD, values, along[TH_VALUES], entries, along[TH_TABLE], count);
        else
            TYPED(move_row)(TH_SCATTER, values, along[TH_VALUES], entries, along[TH_TABLE], count);
    }
}

/* For short dense rows, whose table stays in the cache. */
TH_VECTORIZED static void TYPED(add_short_rows)(const index_work *work, char *const address[])
{
    enum { PIECE = 32 / sizeof(real) };
    const int64_t count = work->loop.size[0], pitch = work->places->stride[0][0], *down = work->loop.stride[1];
    for (int64_t row = 0; row < work->loop.size[1]; row++) {
        const int64_t position = ((const int64_t *)address[TH_INDEX])[row * down[TH_INDEX]] - work->range.base;
        real *values = (real *)address[TH_VALUES] + row * down[TH_VALUES];
        real *entries = (real *)address[TH_TABLE] + row * down[TH_TABLE] + position * pitch;
        int64_t i = 0;
        for (; i + PIECE <= count; i += PIECE) {
#pragma omp simd
            for (int k = 0; k < PIECE; k++)
                TYPED(move)(TH_SCATTER_ADD, &values[i + k], &entries[i + k]);
        }
        for (int k = 0; k < PIECE - 1 && i + k < count; k++)
            TYPED(move)(TH_SCATTER_ADD, &values[i + k], &entries[i + k]);
    }
}

/* A plane whose positions lie `pitch` apart in the table, and whose indices do not wrap. */
TH_INLINE void TYPED(move_plane)(th_index_action action, const index_work *work, char *const address[],
                                 const int64_t along[], int64_t pitch)
{
    const int64_t count = work->loop.size[0], rows = work->loop.size[1], base = work->range.base;
    const int64_t values_stride = along[TH_VALUES], index_stride = along[TH_INDEX], table_stride = along[TH_TABLE];
    const int64_t *down = work->loop.stride[1];
    const int64_t values_down = down[TH_VALUES], index_down = down[TH_INDEX], table_down = down[TH_TABLE];
    for (int64_t row = 0; row < rows; row++) {
        real *values = (real *)address[TH_VALUES] + row * values_down,
             *table = (real *)address[TH_TABLE] + row * table_down;
        const int64_t *index = (const int64_t *)address[TH_INDEX] + row * index_down;
        if (index_down > count && index_stride == 1 && row + BAND_ROWS_AHEAD < rows) {
            for (int64_t k = 0; k < th_min(count, 2L * BAND); k += TH_CACHE_LINE / sizeof *index) {
                __builtin_prefetch(index + BAND_ROWS_AHEAD * index_down + k);
                __builtin_prefetch(values + BAND_ROWS_AHEAD * values_down + k * values_stride);
            }
        }
        int64_t i = 0;
        for (; i + 4 <= count; i += 4) {
            if (table_stride == 0 && pitch == 1) /* the next line of the table, which will be met in no order */
                __builtin_prefetch(table + table_down + i);
#pragma GCC unroll 4
            for (int64_t k = i; k < i + 4; k++)
                TYPED(move)
            (action, &values[k * values_stride], &table[k * table_stride + (index[k * index_stride] - base) * pitch]);
        }
        for (; i < count; i++)
            TYPED(move)
        (action, &values[i * values_stride], &table[i * table_stride + (index[i * index_stride] - base) * pitch]);
    }
}

TH_INLINE void TYPED(move_any_plane)(th_index_action action, const index_work *work, char *const address[])
{
    const th_loop *loop = &work->loop, *places = work->places;
    const int64_t *along = loop->stride[0], *down = loop->stride[1], pitch = places->stride[0][0];
    const bool simple = places->rank == 1 && !work->range.wraps, dense = along[TH_VALUES] == 1 && along[TH_INDEX] == 1;
    if (simple && dense && along[TH_TABLE] == 0 && pitch == 1) {
        TYPED(move_plane)(action, work, address, (const int64_t[]){[TH_VALUES] = 1, [TH_INDEX] = 1, [TH_TABLE] = 0}, 1);
        return;
    }
    if (simple && dense && along[TH_TABLE] == 1) {
        TYPED(move_plane)
        (action, work, address, (const int64_t[]){[TH_VALUES] = 1, [TH_INDEX] = 1, [TH_TABLE] = 1}, pitch);
        return;
    }
    if (simple) {
        TYPED(move_plane)(action, work, address, along, pitch);
        return;
    }
    const th_index_range range = work->range;
    const int64_t values_stride = along[TH_VALUES], index_stride = along[TH_INDEX], table_stride = along[TH_TABLE];
    const bool adjacent = places->rank == 1 && pitch == 1;
    for (int64_t row = 0, count = loop->size[0]; row < loop->size[1]; row++) {
        real *restrict values = (real *)address[TH_VALUES] + row * down[TH_VALUES];
        const int64_t *restrict index = (const int64_t *)address[TH_INDEX] + row * down[TH_INDEX];
        real *restrict table = (real *)address[TH_TABLE] + row * down[TH_TABLE];
        for (int64_t i = 0; i < count; i++) {
            if (adjacent && i + ELEMENTS_AHEAD < count)
                __builtin_prefetch(&table[th_position_of(range, index[(i + ELEMENTS_AHEAD) * index_stride])]);
            const uint64_t position = th_position_of(range, index[i * index_stride]);
            const int64_t offset = adjacent ? (int64_t)position : offset_of(places, position);
            TYPED(move)(action, &values[i * values_stride], &table[i * table_stride + offset]);
        }
    }
}

static void TYPED(move_elements)(const index_work *work, char *const address[])
{
    if (work->action == TH_GATHER)
        TYPED(move_any_plane)(TH_GATHER, work, address);
    else if (work->action == TH_SCATTER)
        TYPED(move_any_plane)(TH_SCATTER, work, address);
    else
        TYPED(move_any_plane)(TH_SCATTER_ADD, work, address);
}
