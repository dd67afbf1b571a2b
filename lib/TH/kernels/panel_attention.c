/* Each query has a vector lane. The product of a panel of queries with a block of keys is then itself a panel, which
 * becomes weights without leaving the cache or crossing lanes, and is multiplied by the values. When a later block
 * raises a query's peak score, its sums so far are scaled down. */
#include "TH/kernels/panel_attention.h"

#include <float.h>
#include <stdatomic.h>

#include "TH/kernels/avx512.h"
#include "TH/kernels/even_part.h"
#include "TH/kernels/exponential.h"
#include "TH/kernels/lines.h"
#include "core/ops/attention_blocks.h"

#ifdef TH_HAVE_PANELS

enum { WIDE_PANEL = 2 * TH_LANES }; /* with AVX-512; the scores of a wider one would leave the first cache */
enum { MOST_PANELS = 16, MOST_KEYS = 192, LONGEST_SIZE = 512, SHORT_SUM = 8 };
/* Subnormal weights would be slow to multiply. */
static const float least_exponent = -87;

#define EACH_LANE(i) _Pragma("omp simd") for (int i = 0; i < width; i++)
typedef float lanes[WIDE_PANEL];

/* A task is some panels of one head's queries. Under causality tasks differ in length, so threads take them in turn. */
typedef struct {
    const struct th_attention *problem;
    int64_t width;        /* of a whole panel */
    int64_t panels, keys; /* in a whole task, and in a whole block */
    int64_t tasks_per_head, floats_per_thread;
    atomic_int_fast64_t *tasks_left;
    float *scratch;
} job;

typedef struct {
    int64_t entry, head, first, count;
    int width;                 /* the floats in each of its rows */
    float *queries, *weighted; /* a row for each element of a query, and of a value */
    lanes peak;
    double sum[WIDE_PANEL];
} panel;

typedef struct {
    int64_t first, count;
    th_columns keys, values;
    float *scores, *mask; /* a row for each key */
} key_block;

static char *row_of(th_type type, const th_heads *tensor, int64_t entry, int64_t head, int64_t row)
{
    return tensor->data + th_row_offset(tensor, entry, head, row) * th_width(type);
}

/* Packs some columns of a panel's rows of a tensor. */
static void pack(float *to, th_type type, const th_heads *tensor, const panel *q, int64_t left, int64_t columns)
{
    const char *data = row_of(type, tensor, q->entry, q->head, q->first) + left * tensor->stride[3] * th_width(type);
    th_pack_panel((th_columns){to, q->width},
                  &(th_strip){type, data, q->count, columns, tensor->stride[2], tensor->stride[3]});
}

static void copy_rows(const struct th_attention *p, th_columns to, const th_heads *tensor, const panel *q,
                      const key_block *block, int64_t size)
{
    char *from = row_of(p->type, tensor, q->entry, q->head / (p->heads / p->key_heads), block->first);
    th_convert_lines((th_lines){TH_Float, to.data, 1, to.gap},
                     (th_lines){p->type, from, tensor->stride[3], tensor->stride[2]}, block->count, size);
}

TH_AVX2 static void apply_masks(const struct th_attention *p, const panel *q, const key_block *block, int64_t keys)
{
    const int width = q->width;
    float *scores = block->scores, *mask = block->mask;
    if (p->bias.data) {
        pack(mask, p->type, &p->bias, q, block->first, keys);
        for (int64_t j = 0; j < keys; j++) {
            EACH_LANE (i)
                scores[j * width + i] += mask[j * width + i];
        }
    }
    if (p->mask.data) {
        pack(mask, TH_Byte, &p->mask, q, block->first, keys);
        for (int64_t j = 0; j < keys; j++) {
            EACH_LANE (i)
                scores[j * width + i] = mask[j * width + i] != 0 ? scores[j * width + i] : -INFINITY;
        }
    }
    const int64_t last_for_all = q->first + p->reach - block->first;
    for (int64_t j = th_max(last_for_all + 1, 0); j < keys; j++) {
        const int blind = (int)(j - last_for_all);
        EACH_LANE (i)
            scores[j * width + i] = i < blind ? -INFINITY : scores[j * width + i];
    }
}

TH_INLINE void weigh_as(int width, panel *q, float *scores, int64_t keys, int64_t value_size)
{
    lanes peak, shrink;
    memcpy(peak, q->peak, sizeof peak);
    for (int64_t j = 0; j < keys; j++) {
        EACH_LANE (i)
            peak[i] = scores[j * width + i] > peak[i] ? scores[j * width + i] : peak[i];
    }
    EACH_LANE (i) {
        shrink[i] = th_expf_above(q->peak[i] - peak[i], least_exponent);
        q->sum[i] *= shrink[i];
        q->peak[i] = peak[i];
    }
    for (int64_t e = 0; e < value_size; e++) {
        float *weighted = q->weighted + e * width;
        EACH_LANE (i)
            weighted[i] *= shrink[i];
    }
    for (int64_t first = 0; first < keys; first += SHORT_SUM) {
        lanes sum = {0};
        for (int64_t j = first; j < th_min(first + SHORT_SUM, keys); j++) {
            EACH_LANE (i)
                sum[i] += scores[j * width + i] = th_expf_above(scores[j * width + i] - peak[i], least_exponent);
        }
        EACH_LANE (i)
            q->sum[i] += sum[i];
    }
}

TH_AVX2 static void weigh(panel *q, float *scores, int64_t keys, int64_t value_size)
{
    weigh_as(TH_LANES, q, scores, keys, value_size);
}

TH_AVX512 static void weigh_wide(panel *q, float *scores, int64_t keys, int64_t value_size)
{
    weigh_as(WIDE_PANEL, q, scores, keys, value_size);
}

static int64_t keys_seen(const struct th_attention *p, const panel *q)
{
    return th_min(q->first + q->count + p->reach, p->keys);
}

static void attend_block(const struct th_attention *p, panel *q, const key_block *block)
{
    const int64_t keys = th_min(block->count, keys_seen(p, q) - block->first);
    if (keys <= 0)
        return;
    const th_columns scores = {block->scores, q->width}, weighted = {q->weighted, q->width};
    th_multiply_panel(&(th_panel_product){q->width,
                                          p->size,
                                          keys,
                                          {q->queries, q->width},
                                          block->keys.data,
                                          1,
                                          block->keys.gap,
                                          .alpha = (float)p->scale,
                                          .c = scores});
    apply_masks(p, q, block, keys);
    (q->width == WIDE_PANEL ? weigh_wide : weigh)(q, block->scores, keys, p->value_size);
    th_multiply_panel(&(th_panel_product){q->width, keys, p->value_size, scores, block->values.data, block->values.gap,
                                          1, .alpha = 1, .beta = 1, .c = weighted, .addend = weighted});
}

/* `rows` has room for the panel's results. */
TH_AVX2 static void deliver(const struct th_attention *p, const panel *q, th_columns rows)
{
    const int width = q->width;
    lanes factor;
    EACH_LANE (i)
        factor[i] = q->sum[i] == 0 ? 0 : (float)(1 / q->sum[i]);
    for (int64_t e = 0; e < p->value_size; e++) {
        float *weighted = q->weighted + e * width;
        EACH_LANE (i)
            weighted[i] *= factor[i];
    }
    for (int64_t e = 0; e < p->value_size; e += TH_LANES)
        th_pack_panel((th_columns){rows.data + e, rows.gap},
                      &(th_strip){TH_Float, (const char *)(q->weighted + e * width),
                                  th_min(TH_LANES, p->value_size - e), width, width, 1});
    char *out = row_of(p->type, &p->output, q->entry, q->head, q->first);
    th_convert_lines((th_lines){p->type, out, p->output.stride[3], p->output.stride[2]},
                     (th_lines){TH_Float, rows.data, 1, rows.gap}, q->count, p->value_size);
    for (int64_t i = 0; i < q->count && p->log_sum; i++)
        ((float *)p->log_sum)[th_place_of_query(p, q->entry, q->head, q->first + i).index] =
            q->sum[i] == 0 ? INFINITY : q->peak[i] + logf((float)q->sum[i]);
}

static float *take(float **scratch, int64_t count)
{
    *scratch += count;
    return *scratch - count;
}

static void run_task(const job *j, int64_t task, float *scratch)
{
    const struct th_attention *p = j->problem;
    const int64_t head = task / j->tasks_per_head, top = task % j->tasks_per_head * j->panels * j->width;
    const int64_t count = th_min(j->panels, th_ceil_div(p->queries - top, j->width));
    key_block block = {.keys.gap = th_gap_for(p->size), .values.gap = th_gap_for(p->value_size)};
    block.keys.data = take(&scratch, j->keys * block.keys.gap);
    block.values.data = take(&scratch, j->keys * block.values.gap);
    block.scores = take(&scratch, j->keys * j->width);
    block.mask = take(&scratch, j->keys * j->width);

    panel panels[MOST_PANELS];
    int64_t keys = 0;
    for (int64_t n = 0; n < count; n++) {
        panel *q = &panels[n];
        *q = (panel){.entry = head / p->heads, .head = head % p->heads, .first = top + n * j->width};
        q->count = th_min(j->width, p->queries - q->first);
        q->width = (int)th_whole_lanes(q->count);
        q->queries = take(&scratch, p->size * q->width);
        q->weighted = memset(take(&scratch, p->value_size * q->width), 0, p->value_size * q->width * sizeof(float));
        for (int i = 0; i < WIDE_PANEL; i++) /* finite, so that a hidden key's weight is 0 even when all are hidden */
            q->peak[i] = -FLT_MAX;
        pack(q->queries, p->type, &p->query, q, 0, p->size);
        keys = keys_seen(p, q);
    }
    for (; block.first < keys; block.first += j->keys) {
        block.count = th_min(j->keys, keys - block.first);
        copy_rows(p, block.keys, &p->key, panels, &block, p->size);
        copy_rows(p, block.values, &p->value, panels, &block, p->value_size);
        for (int64_t n = 0; n < count; n++)
            attend_block(p, &panels[n], &block);
    }
    for (int64_t n = 0; n < count; n++)
        deliver(p, &panels[n], block.values);
}

static void run_tasks(const void *context, int64_t first TH_UNUSED, int64_t end TH_UNUSED, int thread)
{
    const job *j = context;
    for (int64_t task = --*j->tasks_left; task >= 0; task = --*j->tasks_left)
        run_task(j, task, j->scratch + thread * j->floats_per_thread);
}

bool th_attention_suits_panels(const struct th_attention *problem)
{
    return th_computed_type(problem->type) == TH_Float && !problem->backward && problem->dropout == 0 &&
           problem->queries >= TH_LANES / 2 && th_max(problem->size, problem->value_size) <= LONGEST_SIZE &&
           th_has_avx2();
}

THStatus th_attend_by_panels(th_call *call, const struct th_attention *problem)
{
    const struct th_attention *p = problem;
    const int64_t width = th_has_avx512() ? WIDE_PANEL : TH_LANES;
    const int64_t heads = p->batch * p->heads, panels = th_ceil_div(p->queries, width);
    const int threads =
        th_thread_count(heads * panels, th_min(p->keys, INT32_MAX) * width / 8 * (p->size + p->value_size));
    job j = {p, width, .keys = th_max(th_even_part(p->keys, MOST_KEYS), width)};
    j.panels = th_even_part(panels, th_min(MOST_PANELS, th_ceil_div(heads * panels, 4 * threads)));
    j.tasks_per_head = th_ceil_div(panels, j.panels);
    j.floats_per_thread = j.keys * (th_gap_for(p->size) + th_gap_for(p->value_size) + 2 * width) +
                          j.panels * width * (p->size + p->value_size);
    atomic_int_fast64_t tasks_left = heads * j.tasks_per_head;
    j.tasks_left = &tasks_left;
    TH_TRY(th_host_scratch(call, threads * j.floats_per_thread, sizeof *j.scratch, &j.scratch));
    th_run_ranges(threads, threads, threads, run_tasks, &j);
    return TH_OK;
}

#endif
