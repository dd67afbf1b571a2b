/* A single query reads the keys and values once, where they lie. All else goes by panels or by blocks. */
#include "TH/kernels/vector_math.h"

#include <tgmath.h>

#include "TH/kernels/cpu.h"
#include "TH/kernels/exponential.h"
#include "TH/kernels/panel_attention.h"
#include "core/ops/attention_blocks.h"
#include "core/ops/attention_step.h"

enum { BLOCK_QUERIES = 128, BLOCK_NUMBERS = 1 << 20, COST_PER_SCORE = 6 };
/* A task for a single query is a span of one key head, which stays in the cache while the heads of its group pass. */
enum { SPAN = 128, LONGEST_SIZE = 512 };

typedef struct {
    const struct th_attention *problem;
    const th_score_block *block;
} block_job;

/* For each head and span, `partials` has the peak score, the sum of exp(score - peak), and the values so weighted. */
typedef struct {
    const struct th_attention *problem;
    int64_t spans;
    void *partials;
} span_job;
enum { PEAK, SUM, WEIGHTED };

#define TH_GENERIC_FILE "TH/kernels/generic/attention.c"
#include "TH/THGenerateEveryFloatType.h"

static THStatus weigh(th_call *call TH_UNUSED, const struct th_attention *problem, const th_score_block *block)
{
    static th_range_body *const rows[] = TH_BY_FLOATING_TYPE(weigh_rows);
    th_parallel_for(block->entries * block->heads * block->queries, COST_PER_SCORE * block->keys, rows[problem->type],
                    &(block_job){problem, block});
    return TH_OK;
}

static bool goes_by_spans(const struct th_attention *p)
{
    return p->queries == 1 && !p->backward && p->dropout == 0 && p->key.stride[3] == 1 && p->value.stride[3] == 1 &&
           p->size <= LONGEST_SIZE;
}

static THStatus attend_by_spans(th_call *call, const struct th_attention *p)
{
    static th_range_body *const attend_spans[] = TH_BY_FLOATING_TYPE(attend_spans);
    static th_range_body *const join_spans[] = TH_BY_FLOATING_TYPE(join_spans);
    const int64_t keys = p->reach + 1, partial = WEIGHTED + p->value_size;
    span_job job = {p, th_ceil_div(keys, SPAN), NULL};
    TH_TRY(th_check_count(0, TH_SHAPE(p->batch, p->heads, job.spans, partial)));
    TH_TRY(th_host_scratch(call, p->batch * p->heads * job.spans * partial, th_width(th_computed_type(p->type)),
                           &job.partials));
    const int64_t cost = p->heads / p->key_heads * th_min(keys, SPAN) * (p->size + p->value_size);
    th_parallel_for(p->batch * p->key_heads * job.spans, cost, attend_spans[p->type], &job);
    th_parallel_for(p->batch * p->heads, job.spans * partial, join_spans[p->type], &job);
    return TH_OK;
}

static THStatus attend(th_call *call, const struct th_attention *problem)
{
    static const th_block_method method = {BLOCK_QUERIES, BLOCK_NUMBERS, weigh};
#ifdef TH_HAVE_PANELS
    if (th_attention_suits_panels(problem))
        return th_attend_by_panels(call, problem);
#endif
    return goes_by_spans(problem) ? attend_by_spans(call, problem) : th_attend_by_blocks(call, problem, &method);
}

THStatus th_cpu_attention(th_call *call, const struct th_attention *problem)
{
    if (!problem->last)
        return attend(call, problem);
    for (int64_t entry = 0; entry < problem->batch; entry++) {
        const int mark = call->scratch_count;
        struct th_attention one = *problem;
        th_heads *const operands[] = {&one.query, &one.key, &one.value, &one.output};
        for (int i = 0; i < TH_COUNT_OF(operands); i++)
            operands[i]->data += th_row_offset(operands[i], entry, 0, 0) * th_width(one.type);
        one.batch = 1;
        one.keys = th_length_of_entry(problem, entry);
        one.reach = one.keys - 1;
        one.last = NULL;
        TH_TRY(one.keys > 0 ? attend(call, &one) : TH_OK);
        th_release_scratch(call, mark);
    }
    return TH_OK;
}

THStatus th_cpu_attention_step(th_call *call, const struct th_attention_step *problem)
{
    return th_step_in_parts(call, problem);
}
