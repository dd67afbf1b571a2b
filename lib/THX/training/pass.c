#include "THX/training/pass.h"

#include "THX/call/recording.h"
#include "THX/training/history.h"
#include "THX/training/leaf.h"
#include "THX/training/modes.h"

typedef struct {
    thx_node *node;      /* with a reference, until its turn is over */
    uint64_t sequence;   /* the node's */
    THXTensor **sums;    /* of the gradients that its outputs have had so far, or NULL */
    int64_t readers;     /* how many more are to come */
    bool is_goal, steps; /* its gradient is wanted; that of a node before it is */
} task;

typedef struct {
    task *items;
    int64_t count, room;
} task_list;

static bool append(THXScope *s, task_list *list, thx_node *node)
{
    if (list->count == list->room) {
        task *larger = thx_ok(s) ? THTryRealloc(list->items, (2 * list->room + 16) * (ptrdiff_t)sizeof(task)) : NULL;
        if (!larger) {
            thx_fail(s, TH_NO_MEMORY, "out of host memory for a backward pass");
            return false;
        }
        *list = (task_list){larger, list->count, 2 * list->room + 16};
    }
    list->items[list->count++] = (task){node, .sequence = node->sequence};
    return true;
}

static void push(THXScope *s, task_list *heap, thx_node *node)
{
    STOP_UNLESS(node && append(s, heap, node));
    const task added = heap->items[heap->count - 1];
    int64_t at = heap->count - 1;
    for (; at > 0 && heap->items[(at - 1) / 2].sequence < added.sequence; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = added;
}

static thx_node *pop_newest(task_list *heap)
{
    thx_node *newest = heap->items[0].node;
    const task last = heap->items[--heap->count];
    int64_t at = 0;
    for (int64_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->items[child + 1].sequence > heap->items[child].sequence;
        if (heap->items[child].sequence <= last.sequence)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return newest;
}

/* Newest first, which puts each node after all that read it. */
static task_list tasks_of(THXScope *s, thx_stretch stretch)
{
    task_list heap = {0}, tasks = {0};
    for (int i = 0; i < stretch.root_count; i++)
        push(s, &heap, stretch.roots[i].node);
    for (const thx_node *last = NULL; heap.count > 0 && thx_ok(s);) {
        thx_node *node = pop_newest(&heap);
        if (node == last || !append(s, &tasks, node))
            continue;
        last = thx_retained((thx_edge){node, 0}).node;
        for (int i = 0; node->sequence >= stretch.horizon && i < node->input_count; i++)
            push(s, &heap, node->inputs[i].edge.node);
    }
    THFree(heap.items);
    return tasks;
}

static void finish(task *done)
{
    for (int i = 0; done->sums && i < done->node->output_count; i++)
        THXTensor_free(done->sums[i]);
    THFree(done->sums);
    thx_let_go(done->node);
    *done = (task){.sequence = done->sequence};
}

static void free_tasks(task_list *tasks)
{
    for (int64_t i = 0; i < tasks->count; i++)
        finish(&tasks->items[i]);
    THFree(tasks->items);
}

static int by_age(const void *node, const void *item)
{
    const uint64_t sought = ((const thx_node *)node)->sequence, met = ((const task *)item)->sequence;
    return (sought < met) - (sought > met);
}

static task *task_of(const task_list *tasks, const thx_node *node)
{
    return node && tasks->count > 0 ? bsearch(node, tasks->items, tasks->count, sizeof(task), by_age) : NULL;
}

/* NULL unless the edge leads to a goal. */
static task *task_along(const task_list *tasks, thx_edge edge)
{
    task *found = task_of(tasks, edge.node);
    return found && (found->is_goal || found->steps) ? found : NULL;
}

static void plan(THXScope *s, const task_list *tasks, task *next, THXTapeUse use)
{
    const thx_node *node = next->node;
    for (int i = 0; i < node->input_count; i++) {
        task *source = task_along(tasks, node->inputs[i].edge);
        if (source) {
            REQUIRE(!node->inputs[i].lacking, "%s has no derivative with respect to %s", node->name,
                    node->inputs[i].lacking);
            source->readers++;
            next->steps = true;
        }
    }
    if (next->steps || node->is_spent)
        REQUIRE(thx_check_intact(s, node) && !(node->only_first && use == THX_TAPE_EXTEND),
                "%s has no second derivative", node->name);
}

/* Undoes the broadcasting and the casts of the op that read the tensor. */
static const THXTensor *fitted(THXScope *s, const THXTensor *gradient, const THXTensor *layout)
{
    int64_t dims[TH_MAX_RANK];
    int count = 0;
    const int extra = gradient->shape.rank - layout->shape.rank;
    for (int d = 0; d < gradient->shape.rank; d++)
        if (gradient->shape.size[d] != 1 && (d < extra || layout->shape.size[d - extra] == 1))
            dims[count++] = d;
    if (count > 0)
        gradient = thx_sum(s, gradient, dims, count, true, THX_AUTO);
    if (extra > 0)
        gradient = thx_reshape(s, gradient, gradient->shape.size + extra, layout->shape.rank);
    if (gradient->type != layout->type || gradient->device != layout->device)
        gradient = thx_to(s, gradient, layout->type, layout->device);
    return thx_same_sizes(&gradient->shape, &layout->shape) ? gradient : thx_expand(s, gradient, SIZES(layout));
}

static void add_to(THXScope *s, task *receiver, int output, const THXTensor *gradient)
{
    const size_t bytes = receiver->node->output_count * sizeof(void *);
    if (thx_ok(s) && !receiver->sums && (receiver->sums = THTryAlloc((ptrdiff_t)bytes)))
        memset(receiver->sums, 0, bytes);
    if (!receiver->sums)
        thx_fail(s, TH_NO_MEMORY, "out of host memory for a backward pass");
    STOP_UNLESS(receiver->sums && thx_ok(s));
    THXTensor *sum = receiver->sums[output];
    /* A program's passes can join a sum to the op that makes its term, but not a write. */
    if (sum && !THXTape_isEnabled() && !thx_is_recording() && thx_is_alone(sum)) {
        thx_add_(s, sum, gradient);
        return;
    }
    receiver->sums[output] = thx_take_out(s, thx_twin(s, sum ? thx_add(s, sum, gradient) : gradient));
    THXTensor_free(sum);
}

static void take_step(THXScope *s, const task_list *tasks, const task *current, THXTapeUse use)
{
    thx_node *node = current->node;
    const int inputs = node->input_count, outputs = node->output_count;
    THXTensor **handles = thx_host_memory(s, 2 * inputs + outputs, sizeof(void *));
    STOP_UNLESS(handles && thx_check_intact(s, node));
    const thx_step step = {node, handles, handles + 2 * inputs, current->sums, handles + inputs, use};
    for (int i = 0; i < inputs; i++) {
        step.inputs[i] = thx_restored(s, &node->inputs[i], node->inputs[i].edge);
        step.wanted[i] = task_along(tasks, node->inputs[i].edge) ? thx_fresh(s) : NULL;
    }
    for (int i = 0; i < outputs; i++)
        step.outputs[i] = thx_restored(s, &node->outputs[i], (thx_edge){node->outputs[i].has_history ? node : NULL, i});
    STOP_UNLESS(thx_ok(s));
    node->backward(s, &step);
    for (int i = 0; i < inputs && thx_ok(s); i++) {
        task *source = task_along(tasks, node->inputs[i].edge);
        if (source && THXTensor_type(step.wanted[i]) != THX_AUTO)
            add_to(s, source, node->inputs[i].edge.output, fitted(s, step.wanted[i], step.inputs[i]));
    }
}

static void name_the_op(THXScope *s, const char *name)
{
    char message[THX_MESSAGE_BYTES];
    const size_t prefix = strlen(s->function);
    snprintf(message, sizeof message, "%s", THLastError());
    const THStatus status = s->status;
    s->status = TH_OK;
    thx_fail(s, status, "in the derivative of %s: %s", name,
             message + (strncmp(message, s->function, prefix) == 0 && message[prefix] == ':' ? prefix + 2 : 0));
}

static void deliver(THXScope *s, task *leaf, const thx_watcher *watcher)
{
    const int64_t mark = THXScope_mark(s);
    if (leaf->sums && thx_ok(s)) {
        s->is_spent = true;
        thx_collect(s, leaf->node, leaf->sums[0], false);
        if (watcher)
            watcher->collected(s, leaf->node, watcher->context);
    }
    THXScope_rewind(s, mark, NULL);
    finish(leaf);
}

/* A leaf gets its gradient as soon as that is whole, so that no more than one is held beside the leaves' own. */
static void advance(THXScope *s, const task_list *tasks, const task *current, bool to_leaves,
                    const thx_watcher *watcher, THXTapeUse use)
{
    thx_node *node = current->node;
    const int64_t mark = THXScope_mark(s);
    if (current->sums)
        take_step(s, tasks, current, use);
    THXScope_rewind(s, mark, NULL);
    if (!thx_ok(s)) {
        name_the_op(s, node->name);
        return;
    }
    for (int i = 0; current->sums && i < node->output_count; i++) {
        THXTensor_free(current->sums[i]);
        current->sums[i] = NULL;
    }
    for (int i = 0; i < node->input_count; i++) {
        task *source = task_along(tasks, node->inputs[i].edge);
        if (source && --source->readers == 0 && source->is_goal && to_leaves)
            deliver(s, source, watcher);
    }
    if (use == THX_TAPE_SPEND && !node->is_view) {
        s->is_spent = true;
        thx_spend(node);
    }
}

void thx_go_back(THXScope *s, thx_stretch stretch, THXTensor *const *gradients, const thx_edge *targets,
                 THXTensor **found, int count, THXTapeUse use)
{
    const thx_modes before = thx_set_modes((thx_modes){.tape_is_off = use != THX_TAPE_EXTEND});
    task_list tasks = tasks_of(s, stretch);
    for (int t = 0; t < count; t++) {
        task *target = task_of(&tasks, targets[t].node);
        found[t] = NULL;
        if (target)
            target->is_goal = true;
    }
    for (int64_t i = tasks.count - 1; i >= 0 && thx_ok(s); i--) {
        tasks.items[i].is_goal |= !targets && thx_is_open_leaf(tasks.items[i].node);
        if (tasks.items[i].sequence >= stretch.horizon)
            plan(s, &tasks, &tasks.items[i], use);
    }
    for (int i = 0; i < stretch.root_count && thx_ok(s); i++)
        if (gradients[i] && task_along(&tasks, stretch.roots[i]))
            add_to(s, task_along(&tasks, stretch.roots[i]), stretch.roots[i].output, gradients[i]);
    for (task *current = tasks.items; thx_ok(s) && current != tasks.items + tasks.count; finish(current++)) {
        for (int t = 0; current->is_goal && current->sums && t < count; t++)
            if (targets[t].node == current->node && current->sums[targets[t].output])
                found[t] = thx_twin(s, current->sums[targets[t].output]);
        if (current->steps && thx_ok(s))
            advance(s, &tasks, current, !targets, stretch.watcher, use);
        else if (current->is_goal && !targets)
            deliver(s, current, stretch.watcher);
    }
    free_tasks(&tasks);
    thx_set_modes(before);
}

static int position_of(thx_edge edge, const thx_edge *edges, int count)
{
    int at = 0;
    while (at < count && !thx_same_edge(edges[at], edge))
        at++;
    return at;
}

static void add_if_end(thx_edge edge, uint64_t horizon, thx_edge *ends, int *count)
{
    if (edge.node && (edge.node->sequence < horizon || !edge.node->backward) &&
        position_of(edge, ends, *count) == *count)
        ends[(*count)++] = edge;
}

const thx_edge *thx_ends_of(THXScope *s, thx_stretch stretch, int *count)
{
    task_list tasks = tasks_of(s, stretch);
    int64_t within = 0, most = stretch.root_count;
    for (; within < tasks.count && tasks.items[within].sequence >= stretch.horizon; within++)
        most += tasks.items[within].node->input_count;
    thx_edge *ends = thx_host_memory(s, most, sizeof *ends);
    *count = 0;
    for (int i = 0; ends && i < stretch.root_count; i++)
        add_if_end(stretch.roots[i], stretch.horizon, ends, count);
    for (int64_t t = 0; ends && t < within; t++)
        for (int i = 0; i < tasks.items[t].node->input_count; i++)
            add_if_end(tasks.items[t].node->inputs[i].edge, stretch.horizon, ends, count);
    free_tasks(&tasks);
    return ends;
}

void thx_go_back_through(THXScope *s, const thx_step *step, THXTensor *const *values, uint64_t horizon)
{
    const int inputs = step->node->input_count, outputs = step->node->output_count;
    thx_edge *targets = thx_host_memory(s, inputs + outputs, sizeof *targets);
    STOP_UNLESS(targets);
    thx_edge *roots = targets + inputs;
    for (int i = 0; i < inputs; i++) {
        const thx_edge edge = step->node->inputs[i].edge; /* a tensor that came twice gets its gradient once */
        targets[i] = step->wanted[i] && position_of(edge, targets, i) == i ? edge : (thx_edge){0};
    }
    THXTensor **gradients = thx_host_memory(s, outputs, sizeof(void *));
    STOP_UNLESS(gradients);
    for (int i = 0; i < outputs; i++) {
        const THXTensor *gradient = step->gradients[i];
        roots[i] = gradient ? thx_history_of(s, values[i]) : (thx_edge){0};
        gradients[i] = gradient && roots[i].node ? (THXTensor *)fitted(s, gradient, values[i]) : NULL;
    }
    thx_go_back(s, (thx_stretch){roots, outputs, horizon, NULL}, gradients, targets, step->wanted, inputs,
                step->use == THX_TAPE_EXTEND ? THX_TAPE_EXTEND : THX_TAPE_SPEND);
    for (int i = 0; i < outputs; i++)
        thx_let_go(roots[i].node);
}
