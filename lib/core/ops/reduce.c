#include "core/ops/reduce.h"

#include <math.h>

#include "TH/THGeneral.h"
#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/map.h"

/* The most elements of a narrow tensor that th_distance holds as Float. */
enum { CPU_PIECE = 1 << 18, GPU_PIECE = 1 << 22 };

static th_fold fold_for(th_statistic statistic)
{
    static const th_fold folds[] = {
        [TH_SUM] = TH_FOLD_sum,          [TH_MEAN] = TH_FOLD_sum,
        [TH_PRODUCT] = TH_FOLD_product,  [TH_MIN_MAX] = TH_FOLD_range,
        [TH_ARGMIN] = TH_FOLD_argmin,    [TH_ARGMAX] = TH_FOLD_argmax,
        [TH_NANMEAN] = TH_FOLD_numbers,  [TH_LOGSUMEXP] = TH_FOLD_logsumexp,
        [TH_VARIANCE] = TH_FOLD_moments, [TH_DEVIATION] = TH_FOLD_moments,
    };
    if (statistic.kind < TH_NORM)
        return folds[statistic.kind];
    if (statistic.p == 2)
        return TH_FOLD_squares;
    if (statistic.p == 0 || statistic.p == 1)
        return TH_FOLD_absolutes;
    return isinf(statistic.p) ? TH_FOLD_magnitudes : TH_FOLD_powers;
}

static void plan_runs(struct th_reduce *problem, const th_view *input, const th_shape *kept)
{
    th_view slice = *input;
    for (int d = 0; d < kept->rank; d++)
        if (kept->size[d] > 1)
            slice.shape.size[d] = 1;
    th_loop *runs = &problem->runs;
    th_plan(runs, (const th_view *[]){&slice}, 1, TH_MEMORY_ORDER);
    problem->length = runs->size[0];
    problem->stride = runs->stride[0][0];
    runs->count /= runs->size[0];
    runs->size[0] = 1;
    if (runs->rank > 1) {
        runs->rank--;
        for (int d = 0; d < runs->rank; d++)
            th_swap_loop_dims(runs, d, d + 1);
    }
}

/* Many short runs are quicker to reduce across than along. Gives the shape that leaves, if the statistic can be taken
 * of its own results. */
static bool suits_two_steps(const struct th_reduce *problem, const th_view *input, const th_shape *kept,
                            th_shape *halfway)
{
    enum { SHORT_RUN_BYTES = 128, LEAST_BYTES_OF_A_SUM = 128 };
    const int64_t width = th_width(input->type), count = th_count(&input->shape);
    const int64_t least_count = input->device == TH_HOST ? 1 << 16 : 1 << 21; /* that repays a second step */
    const th_statistic_kind kind = problem->statistic.kind;
    if (count < least_count || problem->stride != 1 || problem->length * width > SHORT_RUN_BYTES ||
        (kind != TH_SUM && kind != TH_MIN_MAX && (kind != TH_MEAN || !th_is_floating(input->type))))
        return false;
    *halfway = *kept;
    for (int d = 0; d < kept->rank; d++)
        if (input->stride[d] > 0 && input->stride[d] < problem->length)
            halfway->size[d] = input->shape.size[d];
    return th_count(halfway) > th_count(kept) && count / th_count(halfway) * width >= LEAST_BYTES_OF_A_SUM;
}

/* The CPU's folds spend too much on each result for slices of a few elements that lie side by side. */
static bool suits_comparisons(const struct th_reduce *problem, const th_view *input, const th_view *result)
{
    enum { LONGEST = 4, FEWEST_TOGETHER = 8 };
    return input->device == TH_HOST && problem->statistic.kind == TH_MIN_MAX && result->type == input->type &&
           problem->runs.count == 1 && problem->length > 1 && problem->length <= LONGEST &&
           problem->stride >= FEWEST_TOGETHER;
}

/* `layer` has the first element of each slice. */
static THStatus compare_layers(th_call *call, const struct th_reduce *problem, th_op op, const th_view *result,
                               const th_view *layer)
{
    th_view next = *layer;
    for (int64_t i = 1; i < problem->length; i++) {
        next.data += problem->stride * th_width(next.type);
        TH_TRY(th_map_views(call, (th_formula){.op = op}, result, i == 1 ? layer : result, &next, NULL));
    }
    return TH_OK;
}

/* Moments about any element are accurate if they are summed in a wider type. Double has none, so it replaces the first
 * elements by the means of a share of each slice. That multiplies the rounding error by SHARES at most. */
static THStatus find_centres(th_call *call, th_view part, th_view *centres)
{
    enum { SHARES = 16 };
    const th_shape kept = centres->shape;
    if (th_count(&part.shape) <= SHARES * th_count(&kept))
        return TH_OK;
    for (int64_t shares = SHARES; shares > 1 && th_count(&part.shape) > th_count(&kept);) {
        int outer = -1;
        for (int d = 0; d < kept.rank; d++)
            if (part.shape.size[d] > kept.size[d] && (outer < 0 || part.stride[d] > part.stride[outer]))
                outer = d;
        const int64_t size = part.shape.size[outer];
        part.shape.size[outer] = th_ceil_div(size, shares);
        shares /= size;
    }
    TH_TRY(th_scratch_view(call, centres, TH_Double, &kept));
    return th_reduce_views(call, (th_statistic){.kind = TH_MEAN}, centres, NULL, &part);
}

static THStatus reduce(th_call *call, th_statistic statistic, const th_view *first, const th_view *second,
                       const th_view *input, bool to_host)
{
    const int mark = call->scratch_count;
    const th_shape *kept = &(first ? first : second)->shape;
    struct th_reduce problem;
    problem.statistic = statistic;
    problem.fold = fold_for(statistic);
    problem.to_host = to_host;

    th_view slices = *input;
    plan_runs(&problem, &slices, kept);
    const bool has_one_result = !to_host && !(first && second);
    th_shape halfway;
    if (has_one_result && suits_two_steps(&problem, input, kept, &halfway)) {
        const th_type wide = th_is_floating(input->type) ? TH_Double : TH_Long;
        th_view parts;
        TH_TRY(th_scratch_view(call, &parts, statistic.kind == TH_MIN_MAX ? input->type : wide, &halfway));
        TH_TRY(reduce(call, statistic, first ? &parts : NULL, second ? &parts : NULL, input, false));
        TH_TRY(reduce(call, statistic, first, second, &parts, false));
        th_release_scratch(call, mark);
        return TH_OK;
    }
    slices.shape = *kept;
    if (has_one_result && suits_comparisons(&problem, input, first ?: second))
        return compare_layers(call, &problem, first ? TH_OP_cmin : TH_OP_cmax, first ?: second, &slices);

    th_view seeds = slices;
    if (problem.fold == TH_FOLD_moments && input->type == TH_Double)
        TH_TRY(find_centres(call, *input, &seeds));

    static const th_view unwanted;
    th_plan(&problem.slices, (const th_view *[]){&slices, &seeds, first ?: &unwanted, second ?: &unwanted}, 4,
            TH_MEMORY_ORDER);
    TH_TRY(call->backend->reduce(call, &problem));
    th_release_scratch(call, mark);
    return TH_OK;
}

THStatus th_reduce_views(th_call *call, th_statistic statistic, const th_view *first, const th_view *second,
                         const th_view *input)
{
    return reduce(call, statistic, first, second, input, false);
}

THStatus th_reduce_to_host(th_call *call, th_statistic statistic, const th_view *input, th_scalar results[2])
{
    th_shape ones = {.rank = input->shape.rank};
    for (int d = 0; d < ones.rank; d++)
        ones.size[d] = 1;
    const th_view first = th_dense_view(results, th_is_floating(input->type) ? TH_Double : TH_Long, TH_HOST, &ones);
    th_view second = first;
    second.data += sizeof *results;
    return reduce(call, statistic, &first, statistic.kind == TH_MIN_MAX ? &second : NULL, input, true);
}

/* Gives the dimensions as a set of bits. An empty list means all. */
static THStatus read_dims(th_dims dims, th_arg arg, const th_view *view, uint32_t *set)
{
    TH_REQUIRE(dims.count >= 0, dims.position + 1, "count is %d, but must not be negative", dims.count);
    TH_REQUIRE(dims.list || dims.count == 0, dims.position, "dims is NULL");
    *set = dims.count == 0 ? UINT32_MAX : 0;
    for (int i = 0; i < dims.count; i++) {
        TH_TRY(th_check_dim(dims.position, dims.list[i], arg, view));
        TH_REQUIRE(!(*set >> dims.list[i] & 1), dims.position, "dimension %d is listed twice", dims.list[i]);
        *set |= 1U << dims.list[i];
    }
    return th_check_not_empty(arg, view);
}

THStatus th_reduce_tensor(th_call *call, th_statistic statistic, const th_arg *first, const th_arg *second,
                          th_arg input, th_dims dims)
{
    th_view in, out[2];
    uint32_t reduced = 0;
    TH_TRY(th_read(call, input, &in));
    TH_TRY(read_dims(dims, input, &in, &reduced));
    if (first)
        TH_TRY(th_write_reduced(call, *first, &in.shape, reduced, dims.keep, &out[0]));
    if (second)
        TH_TRY(th_write_reduced(call, *second, &in.shape, reduced, dims.keep, &out[1]));
    if (!first && !second)
        return TH_OK;
    return th_reduce_views(call, statistic, first ? &out[0] : NULL, second ? &out[1] : NULL, &in);
}

THStatus th_reduce_all(th_call *call, th_statistic statistic, th_arg input, th_scalar results[2])
{
    th_view in;
    TH_TRY(th_read(call, input, &in));
    if (in.shape.rank == 0 && (statistic.kind == TH_SUM || statistic.kind == TH_PRODUCT || statistic.kind == TH_NORM)) {
        results[0] = th_scalar_of(input.type, statistic.kind == TH_PRODUCT);
        return TH_OK;
    }
    TH_TRY(th_check_not_empty(input, &in));
    return th_reduce_to_host(call, statistic, &in, results);
}

THStatus th_any_and_all(th_call *call, th_arg input, bool *any, bool *all)
{
    th_view in;
    th_scalar range[2] = {{.i = 1}, {.i = 0}};
    TH_TRY(th_read(call, input, &in));
    if (in.shape.rank > 0)
        TH_TRY(th_reduce_to_host(call, (th_statistic){.kind = TH_MIN_MAX}, &in, range));
    *all = range[0].i != 0;
    *any = range[1].i != 0;
    return TH_OK;
}

THStatus th_equal(th_call *call, th_arg a, th_arg b, bool *equal)
{
    th_view x, y;
    TH_TRY(th_read(call, a, &x));
    TH_TRY(th_read(call, b, &y));
    bool differ = !th_same_shape(&x.shape, &y.shape);
    if (!differ && x.shape.rank > 0) {
        struct th_differ problem;
        problem.result = &differ;
        th_plan(&problem.loop, (const th_view *[]){&x, &y}, 2, TH_MEMORY_ORDER);
        TH_TRY(call->backend->differ(call, &problem));
    }
    *equal = !differ;
    return TH_OK;
}

THStatus th_trace(th_call *call, th_arg matrix, th_scalar results[2])
{
    th_view diagonal;
    TH_TRY(th_read(call, matrix, &diagonal));
    TH_TRY(th_check_rank(matrix, &diagonal, 2));
    diagonal.shape = *TH_SHAPE(th_min(diagonal.shape.size[0], diagonal.shape.size[1]));
    diagonal.stride[0] += diagonal.stride[1];
    return th_reduce_to_host(call, (th_statistic){.kind = TH_SUM}, &diagonal, results);
}

static THStatus norm_of_difference(th_call *call, const th_view *x, const th_view *y, double p, th_scalar results[2])
{
    th_view difference;
    TH_TRY(th_scratch_view(call, &difference, x->type, &x->shape));
    TH_TRY(th_map_views(call, (th_formula){.op = TH_OP_cadd, .p.f = -1}, &difference, x, y, NULL));
    return th_reduce_to_host(call, (th_statistic){.kind = TH_NORM, .p = p}, &difference, results);
}

/* The p-norm of two parts together. */
static double joined_norm(double a, double b, double p)
{
    if (p == 0 || isnan(a + b))
        return a + b;
    if (isinf(p))
        return p > 0 ? fmax(a, b) : fmin(a, b);
    return pow(pow(a, p) + pow(b, p), 1 / p);
}

/* Narrow differences would round or overflow, so they are taken in Float, a piece at a time. */
static THStatus distance_in_pieces(th_call *call, th_view x, th_view y, double p, th_scalar results[2])
{
    if (th_count(&x.shape) <= (call->backend == &th_cpu_backend ? CPU_PIECE : GPU_PIECE)) {
        const int mark = call->scratch_count;
        TH_TRY(th_make_private(call, &x, TH_Float));
        TH_TRY(th_make_private(call, &y, TH_Float));
        TH_TRY(norm_of_difference(call, &x, &y, p, results));
        th_release_scratch(call, mark);
        return TH_OK;
    }
    int dim = 0;
    while (x.shape.size[dim] == 1)
        dim++;
    const int64_t size = x.shape.size[dim], cuts[] = {0, size / 2, size};
    double norms[2];
    for (int k = 0; k < 2; k++) {
        th_view x_part = x, y_part = y;
        th_narrow(&x_part, dim, cuts[k], cuts[k + 1] - cuts[k]);
        th_narrow(&y_part, dim, cuts[k], cuts[k + 1] - cuts[k]);
        TH_TRY(distance_in_pieces(call, x_part, y_part, p, results));
        norms[k] = results[0].f;
    }
    results[0].f = joined_norm(norms[0], norms[1], p);
    return TH_OK;
}

THStatus th_distance(th_call *call, th_arg a, th_arg b, double p, th_scalar results[2])
{
    th_view x, y;
    TH_TRY(th_read(call, a, &x));
    TH_TRY(th_read(call, b, &y));
    TH_TRY(th_check_same_count(b, &y, a, &x));
    results[0].f = 0;
    if (x.shape.rank == 0)
        return TH_OK;
    TH_TRY(th_make_shaped(call, &y, &x.shape));
    if (th_is_narrow(x.type))
        return distance_in_pieces(call, x, y, p, results);
    return norm_of_difference(call, &x, &y, p, results);
}

THStatus th_renorm(th_call *call, th_arg result, th_arg input, double p, int dim, double limit)
{
    th_view in, out, factors;
    TH_TRY(th_read(call, input, &in));
    TH_TRY(th_check_dim(4, dim, input, &in));
    TH_REQUIRE(in.shape.rank > 1, input.position, "%s has size %s, but needs at least 2 dimensions", input.name,
               TH_TEXT(&in.shape));
    TH_REQUIRE(p > 0, 3, "p is %g, but must be above 0", p);
    TH_TRY(th_write(call, result, &in.shape, TH_IN_PLACE, &out));

    th_shape kept = in.shape;
    for (int d = 0; d < kept.rank; d++)
        kept.size[d] = d == dim ? kept.size[d] : 1;
    TH_TRY(th_scratch_view(call, &factors, in.type, &kept));
    TH_TRY(th_reduce_views(call, (th_statistic){.kind = TH_NORM_LIMITER, .p = p, .limit = limit}, &factors, NULL, &in));
    factors.shape = in.shape;
    for (int d = 0; d < kept.rank; d++)
        factors.stride[d] = d == dim;
    return th_map_views(call, (th_formula){.op = TH_OP_cmul}, &out, &in, &factors, NULL);
}
