/* Scans. Slices are taken in groups of neighbours. If there is only one group, it is cut into parts, whose carries a
 * reduction finds first. That depends on the shape alone, so results do not depend on the number of threads. */
#include "TH/kernels/vector_math.h"

#include "TH/kernels/cpu.h"
#include "TH/kernels/groups.h"
#include "core/base/copy.h"
#include "core/formulas/fold.h"
#include "core/ops/reduce.h"
#include "core/ops/scan.h"

enum {
    MAX_WIDTH = 1024, /* slices in a group */
    FEW_COLUMNS = 8,  /* fewer are faster one by one */
    TURN = 256,       /* elements of one of those, whose lines then serve the next */
    STRETCH = 2048,   /* elements that pay for a group */
    SHORT_ROW = 8,    /* fewer elements are summed by a loop that is wholly unrolled */
    MAX_PARTS = 16,
    PART_ELEMENTS = 1 << 16,
};
enum { INPUT, OUTPUT, CARRY };

/* `length` elements of each slice of a group. */
typedef struct {
    th_group group; /* the carries are NULL at the start of the slices */
    const int64_t *across, *down, *along;
    int64_t length;
    bool by_rows;
} strip;

typedef double quad __attribute__((vector_size(32)));
#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (int64_t __attribute__((vector_size(32)))){__VA_ARGS__})
#endif

#define TH_GENERIC_FILE "TH/kernels/generic/scan.c"
#include "TH/THGenerateEveryType.h"

typedef struct {
    th_fold fold;
    th_groups groups;
    int64_t along[3], length, parts;
    bool by_rows;
} job;

static void run_tasks(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    static void (*const scans[])(th_fold, const strip *) = TH_BY_TYPE(scan);
    const job *j = context;
    const th_loop *slices = &j->groups.slices;
    for (int64_t task = first; task < end; task++) {
        const int64_t part = task % j->parts, share = j->length / j->parts;
        strip s = {.group = th_group_at(&j->groups, task / j->parts),
                   .across = slices->stride[0],
                   .down = slices->stride[1],
                   .along = j->along,
                   .length = part + 1 == j->parts ? j->length - part * share : share,
                   .by_rows = j->by_rows};
        char **address = s.group.address;
        for (int k = INPUT; k <= OUTPUT; k++)
            address[k] += part * share * j->along[k] * th_width(slices->type[k]);
        address[CARRY] = part ? address[CARRY] + (part - 1) * j->along[CARRY] * sizeof(th_scalar) : NULL;
        scans[slices->type[INPUT]](j->fold, &s);
    }
}

/* The running value at the end of each part but the last. */
static THStatus find_carries(th_call *call, const struct th_scan *problem, int64_t parts, th_view *carries)
{
    const int dim = problem->dim;
    const int64_t share = problem->input->shape.size[dim] / parts;
    th_shape shape = problem->input->shape;
    shape.size[dim] = parts - 1;
    TH_TRY(th_scratch_view(call, carries, th_is_floating(problem->input->type) ? TH_Double : TH_Long, &shape));
    th_view elements = *problem->input, totals = *carries;
    elements.shape = shape;
    elements.stride[dim] *= share;
    th_insert_dim(&elements, dim + 1, share, problem->input->stride[dim]);
    th_insert_dim(&totals, dim + 1, 1, 0);
    const th_statistic statistic = {.kind = problem->fold == TH_FOLD_sum ? TH_SUM : TH_PRODUCT};
    TH_TRY(th_reduce_views(call, statistic, &totals, NULL, &elements));
    return th_cpu_scan(call, &(struct th_scan){problem->fold, carries, carries, dim});
}

/* The dimension in which a view's elements lie closest. */
static int closest_dim(const th_view *view, int otherwise)
{
    int closest = -1;
    for (int d = 0; d < view->shape.rank; d++)
        if (view->shape.size[d] > 1 && view->stride[d] > 0 && (closest < 0 || view->stride[d] < view->stride[closest]))
            closest = d;
    return closest < 0 ? otherwise : closest;
}

static void plan_groups(job *j, const th_view *const views[3], int dim)
{
    th_loop slices;
    th_plan_slices(&slices, views, 3, dim, TH_MEMORY_ORDER);
    for (int k = INPUT; k <= CARRY; k++)
        j->along[k] = views[k]->stride[dim];
    const bool apart = closest_dim(views[OUTPUT], dim) == dim;
    if (apart && slices.rank > 1 && slices.size[0] < th_min(FEW_COLUMNS, slices.size[1]) && j->length < SHORT_ROW)
        th_swap_loop_dims(&slices, 0, 1);
    const int64_t filling = th_min(th_ceil_div(STRETCH, j->length), MAX_WIDTH);
    j->by_rows = apart || slices.size[0] < FEW_COLUMNS;
    const bool stacked = slices.size[0] < filling;
    th_plan_groups(&j->groups, &slices, apart || stacked ? filling : MAX_WIDTH, stacked);
}

THStatus th_cpu_scan(th_call *call, const struct th_scan *problem)
{
    const th_view *input = problem->input;
    const int dim = problem->dim;
    const int written = closest_dim(problem->output, dim);
    const bool copied = closest_dim(input, written) != written;
    const th_view *source = copied ? problem->output : input;

    job j = {.fold = problem->fold, .length = input->shape.size[dim], .parts = 1};
    const int64_t count = th_count(&input->shape);
    const bool one_group = count / j.length <= (source->stride[dim] == 1 ? 1 : MAX_WIDTH);
    if (one_group && problem->fold != TH_FOLD_logsumexp && input->shape.rank < TH_MAX_RANK)
        while (j.parts < MAX_PARTS && 2 * j.parts <= count / PART_ELEMENTS)
            j.parts *= 2;
    th_view carries = *source;
    if (j.parts > 1)
        TH_TRY(find_carries(call, problem, j.parts, &carries));
    if (copied) /* a copy turns them a tile at a time */
        TH_TRY(th_copy_view(call, problem->output, input));

    plan_groups(&j, (const th_view *[]){[INPUT] = source, [OUTPUT] = problem->output, [CARRY] = &carries}, dim);
    const int64_t cost = j.length / j.parts * j.groups.width * j.groups.height * (j.fold == TH_FOLD_logsumexp ? 8 : 2);
    th_parallel_for(j.groups.count * j.parts, cost, run_tasks, &j);
    return TH_OK;
}
