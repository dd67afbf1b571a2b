/* Joins a batch norm to the addition and the ReLU that follow it, and its gradient to theirs. These are no rows of
 * patterns.def, since a norm in training writes its running statistics, and the gradient has results of two steps. */
#include "THX/programs/conditions.h"
#include "THX/programs/functions.h"
#include "THX/programs/passes.h"

extern const thx_op thx_op_add, thx_op_relu, thx_op_relu_backward, thx_op_batch_norm_backward, thx_op_batch_norm_relu,
    thx_op_batch_norm_relu_backward, thx_op_native_batch_norm_no_training;

/* The parameters of batch_norm_relu, and of batch_norm_backward. */
enum { INPUT, WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VARIANCE, TRAINING, MOMENTUM, EPS, ADDEND, OPERANDS };
enum { OF_INPUT, OF_GRADIENT, OF_WEIGHT, OF_MEAN = 5, OF_INVSTD };
enum { FARTHEST_FORWARD = 1 << 14 }; /* in steps */

typedef struct {
    thx_pass *pass;
    THXProgram *draft;
    const THXTensor **weights; /* by value, for those from before the pass */
} joiner;

static bool is_like(const THXProgram *draft, int value, int model)
{
    return value && draft->values.items[value].type == draft->values.items[model].type &&
           thx_has_sizes_of(draft, value, model);
}

/* The kept step that is `back` from the end, if its new first result is all of the value. */
static const thx_program_step *recent_maker(const joiner *j, int back, int value)
{
    const THXProgram *draft = j->draft;
    const thx_program_step *step = draft->steps.count >= back ? &draft->steps.items[draft->steps.count - back] : NULL;
    const bool makes = step && value && step->result_count > 0 && step->results[0] == draft->values.items[value].base;
    return makes && !step->overwrites && thx_is_repeatable(draft, step) && thx_is_whole(draft, value) ? step : NULL;
}

static bool is_read_once(const joiner *j, int value)
{
    return thx_facts_of(j->pass, value)->reads == 1;
}

static bool is_sum_of_likes(const THXProgram *draft, const thx_program_step *step)
{
    return step && step->op == &thx_op_add && is_like(draft, step->operands[0].value, step->results[0]) &&
           is_like(draft, step->operands[1].value, step->results[0]);
}

/* In place of the last `dropped` steps that were kept. */
static void put(const joiner *j, int dropped, const thx_op *op, const thx_term *operands, const int *results)
{
    THXScope *s = j->pass->b.s;
    thx_program_step step = j->draft->steps.items[j->draft->steps.count -= dropped];
    step.op = op;
    step.operands = thx_program_copy(s, j->draft, operands, step.operand_count = op->parameter_count, sizeof *operands);
    step.results = thx_program_copy(s, j->draft, results, step.result_count = op->result_count, sizeof *results);
    if (thx_ok(s))
        thx_keep_step(j->pass, step);
}

/* `addend` may be 0. */
static bool joins_norm(const joiner *j, int back, int normalized, int addend, int result)
{
    const thx_program_step *norm = recent_maker(j, back, normalized);
    if (!norm || !is_read_once(j, normalized) ||
        !thx_is_one_of(norm->op->name, "batch_norm native_batch_norm native_batch_norm_no_training"))
        return false;
    thx_term operands[OPERANDS] = {
        [TRAINING] = THX_A_BOOLEAN(false), [ADDEND] = {.constant = {.kind = THX_ARG_TENSOR}, addend}};
    for (int k = 0; k < norm->operand_count; k++)
        operands[k + (k >= TRAINING && norm->op == &thx_op_native_batch_norm_no_training)] = norm->operands[k];
    int results[] = {result, norm->results[1], norm->results[2]};
    const bool trains = operands[TRAINING].constant.as.integer;
    const int memory = thx_memory_of(j->draft, addend);
    if (addend && (memory == results[1] || memory == results[2] ||
                   thx_facts_of(j->pass, memory)->written_at > j->draft->steps.count - back))
        return false;
    for (int i = 1; !trains && i < TH_COUNT_OF(results); i++) { /* they become empty */
        if (thx_facts_of(j->pass, results[i])->reads > 0)
            return false;
        const THXTensor empty = {j->draft->values.items[results[i]].type, .shape = *THX_SHAPE(0), .stride = {1}};
        results[i] = thx_add_steady(j->pass->b.s, j->draft, 0, &empty);
    }
    put(j, back, &thx_op_batch_norm_relu, operands, results);
    return true;
}

static bool joins_relu(const joiner *j, const thx_program_step *relu)
{
    const int x = relu->operands[0].value, result = relu->results[0];
    const thx_program_step *sum = recent_maker(j, 1, x);
    if (!is_sum_of_likes(j->draft, sum) || !is_read_once(j, x))
        return joins_norm(j, 1, x, 0, result);
    const int a = sum->operands[0].value, b = sum->operands[1].value;
    return joins_norm(j, 2, a, b, result) || joins_norm(j, 2, b, a, result);
}

static bool may_share(const joiner *j, int a, int b)
{
    a = j->draft->values.items[a].base;
    b = j->draft->values.items[b].base;
    if (a == b || !j->draft->values.items[a].is_given || !j->draft->values.items[b].is_given)
        return a == b;
    return !j->weights[a] || !j->weights[b] || thx_may_overlap(j->weights[a], j->weights[b]);
}

static bool may_write(const joiner *j, const thx_program_step *step, int value)
{
    bool may = false;
    for (int i = 0; step->overwrites && i < step->result_count; i++)
        may |= may_share(j, step->results[i], value);
    for (int k = 0; k < step->operand_count; k++)
        if (thx_writes_operand(step, k))
            THX_FOR_OPERANDS (written, &((thx_program_step){.operand_count = 1, .operands = &step->operands[k]}))
                may |= may_share(j, written, value);
    return may;
}

/* The step that made `output` from just what a gradient has, and a bias, if it would still give the same; or NULL. */
static const thx_program_step *forward_of(const joiner *j, const thx_term *backward, int output)
{
    const THXProgram *draft = j->draft;
    const thx_program_step *end = draft->steps.items + draft->steps.count, *step = end - 1;
    while (step > draft->steps.items && end - step < FARTHEST_FORWARD &&
           (step->op != &thx_op_batch_norm_relu || step->results[0] != draft->values.items[output].base))
        step--;
    if (step->op != &thx_op_batch_norm_relu || step->operands[ADDEND].value)
        return NULL;
    const int bias = step->operands[BIAS].value;
    const int pairs[][2] = {{step->results[0], output},
                            {step->results[1], backward[OF_MEAN].value},
                            {step->results[2], backward[OF_INVSTD].value},
                            {step->operands[INPUT].value, backward[OF_INPUT].value},
                            {step->operands[WEIGHT].value, backward[OF_WEIGHT].value},
                            {bias, bias}};
    for (int i = 0; i < TH_COUNT_OF(pairs); i++) {
        if (pairs[i][0] != pairs[i][1] && !thx_same_views(draft, pairs[i][0], pairs[i][1]))
            return NULL;
        for (const thx_program_step *later = step; pairs[i][0] && later < end; later++)
            if (may_write(j, later, pairs[i][0]))
                return NULL;
    }
    return step;
}

static bool joins_gradient(const joiner *j, const thx_program_step *norm)
{
    const THXProgram *draft = j->draft;
    const thx_term *given = norm->operands, none = {.constant = {.kind = THX_ARG_TENSOR}};
    const int passed = given[OF_GRADIENT].value, mean = given[OF_MEAN].value;
    const thx_program_step *relu = recent_maker(j, 1, passed);
    if (!relu || relu->op != &thx_op_relu_backward || !mean || thx_bytes_of(&draft->values.items[mean]) == 0 ||
        thx_bytes_of(&draft->values.items[passed]) == 0)
        return false;
    const int gradient = relu->operands[0].value, output = relu->operands[1].value;
    bool can = is_like(draft, gradient, passed) && is_like(draft, output, passed);
    for (int k = 0; k < norm->operand_count; k++)
        can &= k == OF_GRADIENT || draft->values.items[given[k].value].base != relu->results[0];
    if (!can)
        return false;
    const thx_program_step *sum = thx_maker_of(j->pass, gradient), *forward = forward_of(j, given, output);
    const bool adds = is_sum_of_likes(draft, sum) && thx_is_whole(draft, gradient) && is_read_once(j, gradient);
    const thx_term operands[] = {given[OF_INPUT],
                                 adds ? sum->operands[0] : relu->operands[0],
                                 adds ? sum->operands[1] : none,
                                 forward ? none : relu->operands[1],
                                 given[OF_WEIGHT],
                                 forward ? forward->operands[BIAS] : none,
                                 given[OF_MEAN],
                                 given[OF_INVSTD]};
    const int results[] = {norm->results[0], norm->results[1], norm->results[2],
                           is_read_once(j, passed) ? 0 : relu->results[0]};
    put(j, 1, &thx_op_batch_norm_relu_backward, operands, results);
    return true;
}

static void consider(thx_pass *pass, thx_program_step step, void *context)
{
    joiner *j = context;
    j->pass = pass;
    const bool is_joined =
        thx_is_pure(j->draft, &step) && ((step.op == &thx_op_relu && joins_relu(j, &step)) ||
                                         (step.op == &thx_op_batch_norm_backward && joins_gradient(j, &step)));
    if (!is_joined)
        thx_keep_step(pass, step);
}

/* The CPU has no kernels for these, and would only do the same steps. */
void thx_rectify_norms(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    STOP_UNLESS(draft->device != THX_CPU);
    joiner j = {.draft = draft, .weights = thx_host_memory(s, draft->values.count, sizeof(void *))};
    STOP_UNLESS(j.weights);
    memset((void *)j.weights, 0, draft->values.count * sizeof(void *));
    for (const thx_port *weight = draft->weights.items; weight < draft->weights.items + draft->weights.count; weight++)
        j.weights[weight->value] = weight->tensor;
    thx_run_pass(s, draft, consider, &j);
}
