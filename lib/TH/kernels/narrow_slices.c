/* The slices that go to one position are chained together, so that a piece of their sum can stay in Float. */
#include "TH/kernels/narrow_slices.h"

#include "TH/kernels/cpu.h"

enum { PIECE = 1024, END = -1 };
enum { SHORTEST_RUN = 32 }; /* docs/typed-api.md promises it */
enum { VALUES, TABLE };

typedef struct {
    int64_t position, first;
} chain;

typedef struct {
    const struct th_index *problem;
    th_loop slice;
    int64_t pieces, chain_count; /* pieces of a run */
    chain *chains;
    int64_t *next; /* for each slice of the values */
} job;

static void plan_slice(th_loop *slice, const struct th_index *problem)
{
    th_plan_slices(slice, (const th_view *[]){[VALUES] = &problem->values, [TABLE] = &problem->table}, 2, problem->dim,
                   TH_MEMORY_ORDER);
}

bool th_adds_narrow_runs(const struct th_index *problem)
{
    if (problem->action != TH_SCATTER_ADD || !problem->all_or_nothing || !th_is_narrow(problem->table.type))
        return false;
    th_loop slice;
    plan_slice(&slice, problem);
    return slice.size[0] >= SHORTEST_RUN && slice.stride[0][VALUES] == 1 && slice.stride[0][TABLE] == 1;
}

TH_VECTORIZED static void add_terms(float *restrict sums, const float *restrict terms, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

/* A task is one piece of one chain. */
static void run_tasks(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const job *j = context;
    const th_view *table = &j->problem->table;
    const int64_t bytes = th_width(table->type), run = j->slice.size[0];
    const int64_t pitch = table->stride[j->problem->dim] * bytes,
                  step = j->problem->values.stride[j->problem->dim] * bytes;
    th_convert_row *widen = th_converter(TH_Float, table->type), *narrow = th_converter(table->type, TH_Float);
    _Alignas(64) float sums[PIECE], terms[PIECE];
    char *address[TH_MAX_OPERANDS];
    int64_t following = 0; /* whole runs that lie a stride further on, and so need no division to find */
    for (int64_t piece = first / j->chain_count, c = first % j->chain_count, count = 0; first < end; piece++, c = 0) {
        if (following-- > 0) {
            address[VALUES] += j->slice.stride[1][VALUES] * bytes;
            address[TABLE] += j->slice.stride[1][TABLE] * bytes;
        } else {
            const int64_t start = piece % j->pieces * PIECE;
            count = th_min(PIECE, run - start);
            th_loop_addresses(&j->slice, piece / j->pieces * run + start, address);
            following = j->pieces == 1 && j->slice.rank > 1 ? j->slice.size[1] - 1 - piece % j->slice.size[1] : 0;
        }
        for (; c < j->chain_count && first < end; c++, first++) {
            char *entries = address[TABLE] + j->chains[c].position * pitch;
            widen(sums, 1, entries, 1, count);
            for (int64_t i = j->chains[c].first; i != END; i = j->next[i]) {
                widen(terms, 1, address[VALUES] + i * step, 1, count);
                add_terms(sums, terms, count);
            }
            narrow(entries, 1, sums, 1, count);
        }
    }
}

THStatus th_add_narrow_runs(th_call *call, const struct th_index *problem)
{
    const th_view *index = &problem->index;
    const int64_t length = problem->range.length, count = index->shape.size[problem->dim];
    job j = {.problem = problem};
    TH_TRY(th_host_scratch(call, length, sizeof *j.chains, &j.chains));
    TH_TRY(th_host_scratch(call, count, sizeof *j.next, &j.next));
    for (int64_t position = 0; position < length; position++)
        j.chains[position] = (chain){position, END};
    for (int64_t i = count - 1; i >= 0; i--) {
        chain *c =
            &j.chains[th_position_of(problem->range, ((const int64_t *)index->data)[i * index->stride[problem->dim]])];
        j.next[i] = c->first;
        c->first = i;
    }
    for (int64_t position = 0; position < length; position++)
        if (j.chains[position].first != END)
            j.chains[j.chain_count++] = j.chains[position];

    plan_slice(&j.slice, problem);
    j.pieces = th_ceil_div(j.slice.size[0], PIECE);
    const int64_t tasks = j.slice.count / j.slice.size[0] * j.pieces * j.chain_count;
    th_parallel_for(tasks, 2 * th_ceil_div(j.slice.count * count, tasks), run_tasks, &j);
    return TH_OK;
}
