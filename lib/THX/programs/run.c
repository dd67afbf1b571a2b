/* Running a program: its inputs and outputs, and whose turn it is. */
#include "THX/programs/graphs.h"
#include "THX/programs/inputs.h"
#include "THX/programs/keys.h"
#include "THX/programs/plain.h"
#include "THX/programs/print.h"
#include "THX/programs/trace.h"
#include "THX/training/modes.h"

static thx_modes modes_of(const THXProgram *p)
{
    return p->is_recorded ? (thx_modes){.tape_is_off = true} : thx_current_modes();
}

static bool is_written(const THXProgram *p, int input)
{
    return p->values.items[p->inputs.items[input].value].written_until > 0;
}

/* A run without a plan makes one, unless `key` is NULL. With `profile`, it gives the times there. */
static void run_calls(THXScope *s, THXProgram *p, const int64_t *key, const thx_plan *plan,
                      const THXTensor *const *inputs, THXTensor **outputs, int count, char **profile)
{
    const THXProgram *list = thx_calls_for(p, plan);
    thx_run_options options = {.seconds = profile ? thx_host_memory(s, list->steps.count, sizeof(double)) : NULL};
    if (profile)
        DO(THXSynchronize(p->device));
    const int passes = key ? thx_passes_in(key) : 0;
    if (!plan && passes) {
        thx_add_plan(s, p, key, thx_run_traced(s, p, inputs, outputs, count, options, passes & THX_PASS_FREEZE));
    } else {
        options.has_heirs = list != p && passes & THX_PASS_REUSE;
        options.pool = options.has_heirs && p->device == THX_CPU ? thx_take_pool(s, p) : NULL;
        thx_run_plainly(s, list, inputs, outputs, count, options);
        thx_return_pool(p, options.pool);
    }
    if (profile)
        thx_format_times(s, profile, list, options.seconds);
}

static void run_on_device(THXScope *s, THXProgram *p, const int64_t *key, const thx_plan *plan,
                          const THXTensor *const *given, THXTensor **outputs, int count, char **profile)
{
    const THXTensor **inputs = thx_host_memory(s, p->inputs.count, sizeof(void *));
    STOP_UNLESS(inputs);
    for (int i = 0; i < p->inputs.count; i++) {
        const int device = p->inputs.items[i].device;
        const bool serves = given[i]->device == device && (given[i]->values || THXTensor_isContiguous(given[i]));
        inputs[i] = serves ? given[i] : thx_to(s, given[i], THX_AUTO, device);
    }
    STOP_UNLESS(thx_ok(s));
    run_calls(s, p, key, plan, inputs, outputs, count, profile);
    for (int i = 0; i < p->inputs.count; i++)
        if (inputs[i] != given[i] && is_written(p, i))
            DO(THX_copy((THXTensor *)given[i], inputs[i]));
}

static void run_in_turn(THXScope *s, THXProgram *p, const THXTensor *const *given, THXTensor **outputs, int count,
                        char **profile)
{
    const int64_t *key = thx_key_of(s, p, given);
    thx_plan *plan = key ? thx_find_plan(s, p, key) : NULL;
    STOP_UNLESS(thx_ok(s));
    s->is_spent |= p->writes_weights;
    for (int i = 0; i < p->inputs.count; i++)
        s->is_spent |= is_written(p, i);
    if (profile || !key || !thx_run_as_graph(s, p, key, plan, given, outputs, count))
        run_on_device(s, p, key, plan, given, outputs, count, profile);
    thx_release_plan(plan);
}

static void run(THXScope *s, THXProgram *p, const THXTensor *const *inputs, THXTensor **outputs, int count,
                char **profile)
{
    STOP_UNLESS(thx_use_device(s, p->device, p->state));
    if (p->writes_weights)
        pthread_mutex_lock(&p->turn);
    THX_IN_MODES(modes_of(p), run_in_turn(s, p, inputs, outputs, count, profile));
    if (p->writes_weights)
        pthread_mutex_unlock(&p->turn);
}

/* The handles that are NULL or fresh change only if all goes well. */
static void deliver(THXScope *s, THXTensor **outputs, THXTensor **values, int count)
{
    for (int i = 0; i < count; i++)
        if (THXTensor_type(outputs[i]) != THX_AUTO)
            DO(THX_clone(outputs[i], values[i]));
    for (int i = 0; i < count; i++)
        if (!outputs[i])
            values[i] = thx_take_out(s, values[i]);
    for (int i = 0; i < count; i++) {
        if (!outputs[i] && !thx_ok(s)) {
            THXTensor_free(values[i]);
        } else if (!outputs[i]) {
            outputs[i] = values[i];
        } else if (outputs[i]->type == THX_AUTO && thx_ok(s)) {
            *outputs[i] = *values[i];
            *values[i] = THX_FRESH;
        }
    }
}

static void run_for_outputs(THXScope *s, THXProgram *p, THXTensor **outputs, int count, const THXTensor *const *inputs)
{
    STOP_UNLESS(inputs);
    REQUIRE(count >= 0 && (outputs || count == 0), "outputs is not a list of %d", count);
    REQUIRE(count <= p->outputs.count, "the program has %d outputs, not %d", p->outputs.count, count);
    THXTensor **values = thx_host_memory(s, count, sizeof(void *));
    STOP_UNLESS(values);
    for (int i = 0; i < count; i++)
        values[i] = outputs[i];
    run(s, p, inputs, values, count, NULL);
    STOP_UNLESS(thx_ok(s));
    deliver(s, outputs, values, count);
}

THStatus THXProgram_run(THXProgram *self, THXTensor **outputs, int outputCount, const char *const *names,
                        const THXTensor *const *inputs, int inputCount)
{
    THX_RUN(run_for_outputs(s, self, outputs, outputCount, thx_checked_inputs(s, self, names, inputs, inputCount)));
}

static void profile(THXScope *s, char **text, THXProgram *p, const THXTensor *const *inputs)
{
    REQUIRE(text, "text is NULL");
    STOP_UNLESS(inputs);
    char *table = NULL;
    run(s, p, inputs, NULL, 0, &table);
    if (thx_ok(s))
        *text = table;
    else
        THFree(table);
}

THStatus THXProgram_profile(char **text, THXProgram *self, const char *const *names, const THXTensor *const *inputs,
                            int inputCount)
{
    THX_RUN(profile(s, text, self, thx_checked_inputs(s, self, names, inputs, inputCount)));
}

static void format_prepared(THXScope *s, char **text, THXProgram *p, const THXTensor *const *inputs)
{
    STOP_UNLESS(inputs && thx_use_device(s, p->device, p->state));
    const int64_t *key = NULL;
    THX_IN_MODES(modes_of(p), key = thx_key_of(s, p, inputs));
    thx_plan *plan = key ? thx_find_plan(s, p, key) : NULL;
    DO(THXProgram_format(text, thx_calls_for(p, plan), true));
    thx_release_plan(plan);
}

THStatus THXProgram_formatPrepared(char **text, THXProgram *self, const char *const *names,
                                   const THXTensor *const *inputs, int inputCount)
{
    THX_RUN(format_prepared(s, text, self, thx_checked_inputs(s, self, names, inputs, inputCount)));
}
