#include "THX/programs/keys.h"

#include "THX/call/recording.h"
#include "THX/training/modes.h"

enum { LENGTH, PASSES, EDITION, DEFAULT_DEVICE, DETERMINISTIC, STREAM, ALLOWS_TF32, SETTINGS };
enum { MOST_PLACE_WORDS = 8 + 2 * TH_MAX_RANK };

static bool is_heard(const THXProgram *p, const THXTensor *const *inputs)
{
    const thx_modes modes = thx_current_modes();
    bool is_taped = false;
    for (int i = 0; !modes.tape_is_off && i < p->inputs.count; i++)
        is_taped |= THXTensor_requiresGrad(inputs[i]);
    for (int i = 0; !modes.tape_is_off && i < p->weights.count; i++)
        is_taped |= THXTensor_requiresGrad(p->weights.items[i].tensor);
    return is_taped || modes.autocast != THX_AUTO || thx_is_recording();
}

/* These write words, and return the end of them. */

static int64_t *put_shape(int64_t *key, const THXTensor *tensor)
{
    *key++ =
        tensor->shape.rank * 8 + 4 * (tensor->values != NULL) + 2 * thx_has_names(&tensor->shape) + tensor->is_leaf;
    for (int d = 0; d < tensor->shape.rank; d++)
        *key++ = tensor->shape.size[d];
    return key;
}

/* Where a tensor's elements lie and what they mean. */
static int64_t *put_place(int64_t *key, const THXTensor *tensor)
{
    *key++ = tensor->storage ? (intptr_t)tensor->storage->data : 0;
    *key++ = tensor->offset;
    *key++ = tensor->type;
    *key++ = tensor->device;
    *key++ = tensor->zero_point;
    memcpy(key++, &tensor->scale, sizeof *key);
    for (int d = 0; d < tensor->shape.rank; d++)
        *key++ = tensor->stride[d];
    return put_shape(key, tensor);
}

/* The weights are in it, since their handles can be given other memory. */
const int64_t *thx_key_of(THXScope *s, const THXProgram *p, const THXTensor *const *inputs)
{
    int64_t settings[SETTINGS] = {[EDITION] = __atomic_load_n(&p->edition, __ATOMIC_ACQUIRE),
                                  [DEFAULT_DEVICE] = THXGetDevice(),
                                  [DETERMINISTIC] = THGetDeterministic()};
    const int barred = settings[DETERMINISTIC] ? THX_PASS_FUSE | THX_PASS_GENERATE : 0;
    settings[PASSES] = __atomic_load_n(&p->passes, __ATOMIC_RELAXED) & ~barred;
    if ((p->device == THX_CPU && !settings[PASSES]) || is_heard(p, inputs))
        return NULL;
#if THX_HAS_THC
    if (p->device != THX_CPU) {
        if (THCGraph_isCapturing(s->state))
            return NULL;
        settings[STREAM] = (intptr_t)THCState_getCurrentStream(s->state);
        settings[ALLOWS_TF32] = THCState_getAllowTF32(s->state);
    }
#endif
    int64_t tensors = p->inputs.count;
    for (int i = 0; i < p->weights.count; i++)
        tensors += p->weights.items[i].tensor->values ? 3 : 1;
    int64_t *key = thx_host_memory(s, SETTINGS + tensors * MOST_PLACE_WORDS, sizeof *key);
    if (!key)
        return NULL;
    memcpy(key, settings, sizeof settings);
    int64_t *end = key + SETTINGS;
    for (int i = 0; i < p->inputs.count; i++)
        end = put_shape(end, inputs[i]);
    for (int i = 0; i < p->weights.count; i++) {
        const THXTensor *weight = p->weights.items[i].tensor;
        end = put_place(end, weight);
        if (weight->values)
            end = put_place(put_place(end, weight->indices), weight->values);
    }
    key[LENGTH] = end - key;
    return key;
}

bool thx_same_keys(const int64_t *kept, const int64_t *key)
{
    return kept && kept[LENGTH] == key[LENGTH] && memcmp(kept, key, key[LENGTH] * sizeof *key) == 0;
}

int thx_passes_in(const int64_t *key)
{
    return (int)key[PASSES];
}

bool thx_is_outdated(const int64_t *kept, const int64_t *key)
{
    return kept && kept[EDITION] < key[EDITION];
}
