/* Programs: lists of op calls, read from a .pt2 file of torch.export or recorded from C. See docs/programs.md. */
#ifndef THX_PROGRAM_INC
#define THX_PROGRAM_INC

#include "THXTensor.h"

/** Any number of threads may run one at once. */
typedef struct THXProgram THXProgram;

/** Reads what torch.export.save wrote, to run on `device`. On the CPU the weights view a private map of the file. If
 * the model needs ops that THX lacks, the status is TH_UNAVAILABLE and the message lists them. */
THX_API THX_CHECKED THStatus THXProgram_load(THXProgram **result, const char *path, int device);

/** From now on, this thread's ops run as usual and are also recorded, with those of a backward pass or an optimiser.
 * Each replay takes other tensors in place of `inputs`, which must be contiguous. Any other tensor from before becomes
 * a weight: a replay reads and writes its memory. A call that reads a value back to the host is refused.
 * With NULL `names`, they are "0", "1" and so on. */
THX_API THX_CHECKED THStatus THXProgram_beginRecording(const char *const *names, const THXTensor *const *inputs,
                                                       int count);
/** Ends the recording, even if it fails. With a NULL `result` it makes no program. */
THX_API THX_CHECKED THStatus THXProgram_endRecording(THXProgram **result, const char *const *names,
                                                     const THXTensor *const *outputs, int count);

/** Takes NULL too. */
THX_API void THXProgram_free(THXProgram *self);

/** Runs the program on `inputs`, which go by `names`, or with NULL by position. One on another device is copied over.
 *
 * `outputs` are the first `outputCount` of the program's. One that is NULL gets a new handle, for the caller to free;
 * any other is written as an op's result is. New ones are contiguous, and share memory with nothing. */
THX_API THX_CHECKED THStatus THXProgram_run(THXProgram *self, THXTensor **outputs, int outputCount,
                                            const char *const *names, const THXTensor *const *inputs, int inputCount);
/** Runs it once, a call at a time, and gives a table of the time that each op took, to be freed with THFree. */
THX_API THX_CHECKED THStatus THXProgram_profile(char **text, THXProgram *self, const char *const *names,
                                                const THXTensor *const *inputs, int inputCount);

/** The first run for a set of input shapes is plain. These passes then prepare the calls for the runs that follow. */
typedef enum {
    THX_PASS_SIMPLIFY = 1,   /**< drops what is dead or repeated, and needless copies */
    THX_PASS_FOLD = 2,       /**< computes once what depends only on sizes */
    THX_PASS_FUSE = 4,       /**< puts fused ops in place of their parts, which changes the rounding */
    THX_PASS_REUSE = 8,      /**< gives the memory of dead values to others, on the CPU between runs too */
    THX_USUAL_PASSES = 15,   /**< those four */
    THX_PASS_FREEZE = 16,    /**< your promise to write no weight, so that what depends on weights is folded too */
    THX_PASS_GENERATE = 32,  /**< on a GPU, joins pointwise calls into generated kernels */
    THX_PASS_LAYOUT = 64,    /**< on a GPU, keeps the channels last from one convolution to the next */
    THX_DEFAULT_PASSES = 111 /**< all but THX_PASS_FREEZE, as a program starts */
} THXPass;
/** Chooses a set of them; with 0, every run is plain. Runs start afresh, so call it again after writing a frozen
 * weight. */
THX_API void THXProgram_usePasses(THXProgram *self, int passes);

/** Whether runs on a GPU may be launches of a CUDA graph, as they start. */
THX_API void THXProgram_useGraphs(THXProgram *self, bool allowed);
/** How many runs have been. */
THX_API int64_t THXProgram_launchCount(const THXProgram *self);

/* What a program has, from index 0; NULL past the last. NULL reads as an empty program. All last as long as it does. */

THX_API const char *THXProgram_inputName(const THXProgram *self, int index);
/** The path to it in what the model returns, such as "logits" or "hidden_states.2". */
THX_API const char *THXProgram_outputName(const THXProgram *self, int index);
/** Weights are the parameters, buffers and constants. One that is tied to an earlier one is left out. */
THX_API const char *THXProgram_weightName(const THXProgram *self, int index);
/** The program's own handle, which may be written in place, and made to require a gradient. */
THX_API THXTensor *THXProgram_weight(const THXProgram *self, int index);
/** Whether PyTorch would train that weight. */
THX_API bool THXProgram_isParameter(const THXProgram *self, int index);

/** The inputs, outputs and weights, and if `calls` a line for each call, as a string to be freed with THFree. */
THX_API THX_CHECKED THStatus THXProgram_format(char **text, const THXProgram *self, bool calls);
/** The same with the calls that a run on `inputs` would make now: the prepared ones, if such a run has been made. */
THX_API THX_CHECKED THStatus THXProgram_formatPrepared(char **text, THXProgram *self, const char *const *names,
                                                       const THXTensor *const *inputs, int inputCount);

#ifdef THX_LENIENT_LISTS
static inline THStatus lenient_THXProgram_run(THXProgram *self, THXTensor **outputs, int outputCount,
                                              const char *const *names, thx_either_list inputs, int inputCount)
{
    return THXProgram_run(self, outputs, outputCount, names, inputs.tensors, inputCount);
}
static inline THStatus lenient_THXProgram_profile(char **text, THXProgram *self, const char *const *names,
                                                  thx_either_list inputs, int inputCount)
{
    return THXProgram_profile(text, self, names, inputs.tensors, inputCount);
}
static inline THStatus lenient_THXProgram_formatPrepared(char **text, THXProgram *self, const char *const *names,
                                                         thx_either_list inputs, int inputCount)
{
    return THXProgram_formatPrepared(text, self, names, inputs.tensors, inputCount);
}
static inline THStatus lenient_THXProgram_beginRecording(const char *const *names, thx_either_list inputs, int count)
{
    return THXProgram_beginRecording(names, inputs.tensors, count);
}
static inline THStatus lenient_THXProgram_endRecording(THXProgram **result, const char *const *names,
                                                       thx_either_list outputs, int count)
{
    return THXProgram_endRecording(result, names, outputs.tensors, count);
}
#define THXProgram_beginRecording(...) __extension__ lenient_THXProgram_beginRecording(__VA_ARGS__)
#define THXProgram_endRecording(...) __extension__ lenient_THXProgram_endRecording(__VA_ARGS__)
#define THXProgram_run(...) __extension__ lenient_THXProgram_run(__VA_ARGS__)
#define THXProgram_formatPrepared(...) __extension__ lenient_THXProgram_formatPrepared(__VA_ARGS__)
#define THXProgram_profile(...) __extension__ lenient_THXProgram_profile(__VA_ARGS__)
#endif

#endif
