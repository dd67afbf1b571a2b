/* Joins pointwise steps into chains, each of which is one generated kernel. A step takes in each recent chain whose
 * output it reads, unless a step between them minds the move. */
#include "THX/programs/chain.h"
#include "THX/programs/passes.h"

enum { WINDOW = 32 }; /* steps that are held back */

typedef struct {
    enum { GONE, OTHER, CHAIN } role;
    thx_program_step step; /* of a chain, its last */
    thx_links chain;
} item;

typedef struct {
    int last_use;            /* of a base, through any view, in the list from before */
    const THXTensor *weight; /* if it is one */
} fact;

typedef struct {
    THXProgram *draft;
    int step_count, position, open_choices;
    fact *facts;
    item window[WINDOW];
    thx_links joined;
} joiner;

/* Memory. */

/* Where weights lie is part of the key, but an input may lie anywhere. */
static bool may_share(const joiner *j, int a, int b)
{
    const THXTensor *x = j->facts[a].weight, *y = j->facts[b].weight;
    const thx_value *values = j->draft->values.items;
    return a == b || (values[a].is_given && values[b].is_given && (!x || !y || thx_may_overlap(x, y)));
}

/* Whether it matters which comes first: the chain, or something else that reads or writes the base. */
static bool minds(const joiner *j, const thx_links *chain, int base, bool writes)
{
    bool does = false;
    for (int i = 0; i < chain->output_count; i++)
        does |= may_share(j, chain->outputs[i].base, base);
    for (int k = 0; writes && k < chain->input_count; k++)
        does |= may_share(j, chain->inputs[k].base, base);
    return does;
}

static bool can_pass(const joiner *j, const thx_links *chain, const item *other)
{
    const thx_program_step *step = &other->step;
    const thx_value *values = j->draft->values.items;
    bool can = other->role != OTHER || (step->op && thx_has_steady_operands(j->draft, step));
    for (int k = 0; other->role == CHAIN && k < other->chain.input_count; k++)
        can &= !minds(j, chain, other->chain.inputs[k].base, false);
    for (int i = 0; other->role == CHAIN && i < other->chain.output_count; i++)
        can &= !minds(j, chain, other->chain.outputs[i].base, true);
    for (int k = 0; other->role == OTHER && can && k < step->operand_count; k++)
        THX_FOR_OPERANDS (value, &((thx_program_step){.operand_count = 1, .operands = &step->operands[k]}))
            can &= !minds(j, chain, values[value].base, thx_writes_operand(step, k));
    for (int i = 0; other->role == OTHER && step->overwrites && i < step->result_count; i++)
        can &= values[step->results[i]].strides && !minds(j, chain, values[step->results[i]].base, true);
    return can;
}

/* Shapes. */

/* The dimensions along which an access moves, by falling stride. */
typedef struct {
    th_shape shape;
    int dim[TH_MAX_RANK];
} walk;

static walk walk_of(const thx_links *chain, const thx_access *access)
{
    walk w = {.shape.rank = 0};
    for (int d = 0; d < chain->rank; d++) {
        if (access->stride[d] == 0)
            continue;
        int place = w.shape.rank++;
        for (; place > 0 && access->stride[w.dim[place - 1]] < access->stride[d]; place--)
            w.dim[place] = w.dim[place - 1];
        w.dim[place] = d;
    }
    for (int i = 0; i < w.shape.rank; i++)
        w.shape.size[i] = chain->size[w.dim[i]];
    return w;
}

/* One chain writes memory by the first walk, and another reads it by the second. This gives an access of the former the
 * shape of the latter, if its strides allow. */
static bool carry_over(thx_access *access, const walk *written, const walk *read)
{
    th_view view = {.shape = written->shape};
    for (int i = 0; i < written->shape.rank; i++)
        view.stride[i] = access->stride[written->dim[i]];
    if (!th_reshape(&view, &read->shape))
        return false;
    memset(access->stride, 0, sizeof access->stride);
    for (int i = 0; i < read->shape.rank; i++)
        access->stride[read->dim[i]] = view.stride[i];
    return true;
}

static int64_t count_of(int rank, const int64_t *sizes)
{
    int64_t count = 1;
    for (int d = 0; d < rank; d++)
        count *= sizes[d];
    return count;
}

/* False unless `later` reads all of an output of `chain`, which then takes its shape. */
static bool take_shape(thx_links *chain, const thx_links *later)
{
    const thx_access *output = NULL, *input = NULL;
    for (int i = 0; i < chain->output_count * later->input_count; i++) {
        if (chain->outputs[i / later->input_count].base == later->inputs[i % later->input_count].base) {
            output = &chain->outputs[i / later->input_count];
            input = &later->inputs[i % later->input_count];
        }
    }
    if (!output)
        return false;
    const walk written = walk_of(chain, output), read = walk_of(later, input);
    bool can = count_of(written.shape.rank, written.shape.size) == count_of(read.shape.rank, read.shape.size);
    for (int k = 0; can && k < chain->input_count; k++)
        can = carry_over(&chain->inputs[k], &written, &read);
    for (int i = 0; can && i < chain->output_count; i++)
        can = carry_over(&chain->outputs[i], &written, &read);
    chain->rank = later->rank;
    memcpy(chain->size, later->size, sizeof chain->size);
    return can;
}

/* Joining. */

/* Finds the output, if any, that is the same as an access of a later chain. False if one shares memory otherwise. */
static bool find_output(const joiner *j, thx_links *chain, const thx_access *access, thx_access **found)
{
    bool is_clear = true;
    *found = NULL;
    for (thx_access *output = chain->outputs; output < chain->outputs + chain->output_count; output++) {
        if (thx_same_accesses(output, access))
            *found = output;
        else
            is_clear &= !may_share(j, output->base, access->base);
    }
    return is_clear;
}

static bool append_links(const joiner *j, thx_links *chain, const thx_links *later)
{
    const int first = chain->link_count;
    int operand_for[TH_CHAIN_MOST_INPUTS];
    for (int k = 0; k < later->input_count; k++) {
        thx_access *output = NULL;
        if (!find_output(j, chain, &later->inputs[k], &output) ||
            (!output && !thx_add_input(chain, &later->inputs[k], &operand_for[k])))
            return false;
        if (output)
            operand_for[k] = output->link;
    }
    for (int i = 0; i < later->link_count; i++) {
        struct thx_link *added = &chain->links[chain->link_count++];
        *added = later->links[i];
        for (int k = 0, *operand = added->link.operands; k < added->operand_count; k++, operand++)
            *operand = *operand < 0 ? operand_for[~*operand] : first + *operand;
    }
    chain->calls += later->calls;
    return true;
}

/* The outputs of both that are still needed. What a later chain broadcasts cannot stay an output. */
static bool merge_outputs(const joiner *j, thx_links *chain, const thx_links *later)
{
    thx_access all[2 * TH_CHAIN_MOST_RESULTS];
    int count = chain->output_count;
    memcpy(all, chain->outputs, sizeof chain->outputs);
    for (int i = 0; i < later->output_count; i++) {
        thx_access *earlier = NULL;
        if (!find_output(j, chain, &later->outputs[i], &earlier))
            return false;
        if (!earlier)
            all[count++] = later->outputs[i];
        all[earlier ? earlier - chain->outputs : count - 1].link =
            chain->link_count - later->link_count + later->outputs[i].link;
    }
    chain->output_count = 0;
    for (const thx_access *output = all; output < all + count; output++) {
        if (j->facts[output->base].last_use <= j->position)
            continue;
        const walk w = walk_of(chain, output);
        if (chain->output_count == TH_CHAIN_MOST_RESULTS ||
            count_of(w.shape.rank, w.shape.size) != count_of(chain->rank, chain->size))
            return false;
        chain->outputs[chain->output_count++] = *output;
    }
    return true;
}

static bool takes_in(joiner *j, item *last, int position)
{
    const thx_links *earlier = &j->window[position % WINDOW].chain;
    j->joined = *earlier;
    bool can =
        earlier->link_count + last->chain.link_count <= TH_CHAIN_MOST_LINKS && take_shape(&j->joined, &last->chain);
    for (int between = position + 1; can && between < j->position; between++)
        can = can_pass(j, earlier, &j->window[between % WINDOW]);
    if (!can || !append_links(j, &j->joined, &last->chain) || !merge_outputs(j, &j->joined, &last->chain) ||
        j->joined.input_count == 0)
        return false;
    last->chain = j->joined;
    return true;
}

/* The pass. */

/* A new output may take the memory of an input that lies just as it does, and that the chain sees in no other way. */
static void note_heirs(const joiner *j, const thx_links *chain, int position)
{
    thx_value *values = j->draft->values.items;
    const thx_access *input = chain->inputs;
    for (const thx_access *output = chain->outputs; output < chain->outputs + chain->output_count; output++) {
        thx_value *made = &values[output->base];
        for (; output->is_new && !made->heir_of && input < chain->inputs + chain->input_count; input++) {
            int uses = 0;
            for (int k = 0; k < chain->input_count; k++)
                uses += chain->inputs[k].base == input->base;
            if (uses == 1 && j->facts[input->base].last_use <= position && values[input->base].type == made->type &&
                thx_bytes_of(&values[input->base]) == thx_bytes_of(made) && input->offset == 0 &&
                memcmp(input->stride, output->stride, sizeof input->stride) == 0)
                made->heir_of = input->base;
        }
    }
}

/* A single call has a kernel already. */
static void let_go(thx_pass *pass, joiner *j, int position)
{
    item *it = &j->window[position % WINDOW];
    const thx_links *chain = &it->chain;
    thx_program_step step = it->step;
    if (it->role == CHAIN && chain->calls > 1 && chain->input_count > 0)
        step = thx_step_for(pass->b.s, j->draft, chain);
    step.source = it->step.source;
    if (it->role == CHAIN)
        note_heirs(j, chain, position);
    if (it->role != GONE && thx_ok(pass->b.s))
        thx_keep_step(pass, step);
}

static void consider(thx_pass *pass, thx_program_step step, void *context)
{
    joiner *j = context;
    j->position = pass->position;
    if (j->position >= WINDOW)
        let_go(pass, j, j->position - WINDOW);
    const int oldest = THMax(j->position - WINDOW + 1, 0);
    item *last = &j->window[j->position % WINDOW];
    j->open_choices += (step.kind == THX_IF) - (step.kind == THX_END);
    last->step = step;
    last->role = j->open_choices == 0 && thx_lower_step(pass->b.s, j->draft, &step, &last->chain) ? CHAIN : OTHER;
    for (int position = j->position - 1; last->role == CHAIN && position >= oldest; position--)
        if (j->window[position % WINDOW].role == CHAIN && takes_in(j, last, position))
            j->window[position % WINDOW].role = GONE;
    for (int position = oldest; j->position == j->step_count - 1 && position < j->step_count; position++)
        let_go(pass, j, position);
}

static void note_use(int value, void *context)
{
    joiner *j = context;
    const thx_value *values = j->draft->values.items;
    j->facts[values[value].base].last_use = values[values[value].base].is_given ? INT_MAX : j->position;
}

/* On the CPU a chain would be the same loops, one after another. */
void thx_generate(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    STOP_UNLESS(draft->device != THX_CPU);
    joiner *j = thx_host_memory(s, 1, sizeof *j);
    fact *facts = thx_host_memory(s, draft->values.count, sizeof *facts);
    STOP_UNLESS(j && facts);
    memset(j, 0, sizeof *j);
    j->draft = draft;
    j->step_count = draft->steps.count;
    j->facts = memset(facts, 0, draft->values.count * sizeof *facts);
    for (int i = 0; i < draft->weights.count; i++)
        facts[draft->weights.items[i].value].weight = draft->weights.items[i].tensor;
    for (; j->position < draft->steps.count; j->position++)
        thx_visit_values(&draft->steps.items[j->position], note_use, j);
    j->position = INT_MAX;
    for (int i = 0; i < draft->outputs.count; i++)
        note_use(draft->outputs.items[i].value, j);
    thx_run_pass(s, draft, consider, j);
}
