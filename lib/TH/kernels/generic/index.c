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
    for (int64_t i = 0; i < count; i++)
        TYPED(move)(action, &values[i * values_stride], &entries[i * entries_stride]);
}

TH_VECTORIZED static void TYPED(move_rows)(const index_work *work, char *const address[])
{
    const th_loop *loop = &work->loop;
    const int64_t count = loop->size[0], rows = loop->size[1], bytes = count * (int64_t)sizeof(real);
    const int64_t *along = loop->stride[0], *down = loop->stride[1], *index = (const int64_t *)address[TH_INDEX];
    const bool dense = along[TH_VALUES] == 1 && along[TH_TABLE] == 1;
    const uint64_t first = work->first, owned = work->end - first;
    real *const all_values = (real *)address[TH_VALUES], *const table = (real *)address[TH_TABLE];

    for (int64_t row = 0; row < rows; row++) {
        const int64_t ahead = th_min(row + ROWS_AHEAD, rows - 1);
        const uint64_t next = th_position_of(work->range, index[ahead * down[TH_INDEX]]);
        if (next - first < owned) {
            prefetch_row(&table[ahead * down[TH_TABLE] + offset_of(work->places, next)], bytes);
            prefetch_row(&all_values[ahead * down[TH_VALUES]], bytes);
        }

        const uint64_t position = th_position_of(work->range, index[row * down[TH_INDEX]]);
        if (position - first >= owned)
            continue;
        real *values = &all_values[row * down[TH_VALUES]];
        real *entries = &table[row * down[TH_TABLE] + offset_of(work->places, position)];
        if (dense && work->action == TH_SCATTER_ADD)
            TYPED(move_row)(TH_SCATTER_ADD, values, 1, entries, 1, count);
        else if (dense)
            memcpy(work->action == TH_GATHER ? values : entries, work->action == TH_GATHER ? entries : values, bytes);
        else if (work->action == TH_SCATTER && along[TH_VALUES] == 0 && along[TH_TABLE] == 1)
            TYPED(move_row)(TH_SCATTER, values, 0, entries, 1, count);
        else
            TYPED(move_row)(work->action, values, along[TH_VALUES], entries, along[TH_TABLE], count);
    }
}

TH_INLINE void TYPED(move_line)(th_index_action action, const index_work *work, real *restrict values,
                                const int64_t *restrict index, real *restrict table)
{
    const th_index_range range = work->range;
    const int64_t *along = work->loop.stride[0], count = work->loop.size[0];
    const int64_t values_stride = along[TH_VALUES], index_stride = along[TH_INDEX], table_stride = along[TH_TABLE];
    const bool adjacent = work->places->rank == 1 && work->places->stride[0][0] == 1;
    if (adjacent && values_stride == 1 && index_stride == 1 && table_stride == 0 && !range.wraps) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            TYPED(move)(action, &values[i], &table[index[i] - range.base]);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        const uint64_t position = th_position_of(range, index[i * index_stride]);
        const int64_t offset = adjacent ? (int64_t)position : offset_of(work->places, position);
        TYPED(move)(action, &values[i * values_stride], &table[i * table_stride + offset]);
    }
}

static void TYPED(move_elements)(const index_work *work, char *const address[])
{
    const int64_t *down = work->loop.stride[1];
    for (int64_t row = 0; row < work->loop.size[1]; row++) {
        real *values = (real *)address[TH_VALUES] + row * down[TH_VALUES];
        const int64_t *index = (const int64_t *)address[TH_INDEX] + row * down[TH_INDEX];
        real *table = (real *)address[TH_TABLE] + row * down[TH_TABLE];
        if (work->action == TH_GATHER)
            TYPED(move_line)(TH_GATHER, work, values, index, table);
        else if (work->action == TH_SCATTER)
            TYPED(move_line)(TH_SCATTER, work, values, index, table);
        else
            TYPED(move_line)(TH_SCATTER_ADD, work, values, index, table);
    }
}
