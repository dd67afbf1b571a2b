/* Torch7's .t7 files, without Lua or a GPU. A THT7 owns a graph of values, which may share parts and have cycles.
 * Nil is NULL, so every function that inspects a value takes NULL, and look-ups chain. */
#ifndef TH_T7_INC
#define TH_T7_INC

#include "THTensor.h"

#define TH_T7_MAX_DEPTH 1000000
#define TH_T7_MAX_VALUES 100000000

typedef struct THT7 THT7;
typedef struct THT7Value THT7Value;

typedef enum THT7Kind {
    TH_T7_NIL,
    TH_T7_BOOLEAN,
    TH_T7_NUMBER,
    TH_T7_STRING,
    TH_T7_TABLE,
    TH_T7_OBJECT, /**< an instance of any class but a tensor's or a storage's */
    TH_T7_TENSOR,
    TH_T7_STORAGE,
    TH_T7_FUNCTION /**< opaque bytecode, and its upvalues */
} THT7Kind;

/** The default is binary with 8-byte longs, in this machine's byte order. */
typedef enum THT7SaveFlag {
    TH_T7_SAVE_TEXT = 1,
    TH_T7_SAVE_LONG32 = 2, /**< for a 32-bit Torch7 */
    TH_T7_SAVE_FOR_CPU = 4 /**< write CUDA tensors and storages as their CPU twins */
} THT7SaveFlag;

/** These detect the encoding, the byte order and the width of a long. An error gives the byte and what was expected. */
TH_API THT7 *THT7_load(const char *path);
TH_API THT7 *THT7_loadBytes(const void *bytes, size_t count);
/** An owner for new values, with a nil root. */
TH_API THT7 *THT7_new(void);
/** Frees every value. Tensors and storages that the caller has retained live on. */
TH_API void THT7_free(THT7 *t7);
/** The value that was loaded. */
TH_API THT7Value *THT7_root(const THT7 *t7);

/** Writes `value` and all that it reaches. `flags` is a sum of THT7SaveFlag. A failure leaves an old file whole. */
TH_API THStatus THT7_save(const THT7Value *value, const char *path, int flags);

/** Follows a path such as `modules[2].weight`; NULL if nothing is there. Raises only if the path is malformed. The
 * steps are `.name`, `["any \x00 string"]`, `[2.5]`, `[true]`, `{n}` and `[{n}]` for the key and the value of the n-th
 * entry, and `(n)` for the n-th value of a payload. Positions in paths count from 1. */
TH_API THT7Value *THT7_find(const THT7Value *from, const char *path);

/* These return 0 or NULL for a value that has no such part. */

TH_API THT7Kind THT7_kind(const THT7Value *value);
/** A number, or 1 for true. */
TH_API double THT7_number(const THT7Value *value);
/** A string, a function's bytecode or a torch.Generator's state, followed by a 0. `length` may be NULL. */
TH_API const char *THT7_bytes(const THT7Value *value, size_t *length);
/** As in the file, so a float tensor may be a "torch.CudaTensor". */
TH_API const char *THT7_className(const THT7Value *value);
TH_API int THT7_classVersion(const THT7Value *value);
/** The entries of a table, the fields of an object, or the upvalues of a function: in the file's order, from 0. */
TH_API int64_t THT7_count(const THT7Value *value);
TH_API THT7Value *THT7_keyAt(const THT7Value *value, int64_t index);
TH_API THT7Value *THT7_valueAt(const THT7Value *value, int64_t index);
/** The values that an object or a function wrote, from 0. Most write one, the table of their fields or upvalues. */
TH_API int THT7_payloadCount(const THT7Value *value);
TH_API THT7Value *THT7_payloadAt(const THT7Value *value, int index);

/* New values, which last as long as `t7`. */

TH_API THT7Value *THT7_newBoolean(THT7 *t7, int truth);
TH_API THT7Value *THT7_newNumber(THT7 *t7, double number);
TH_API THT7Value *THT7_newString(THT7 *t7, const char *bytes, size_t length);
TH_API THT7Value *THT7_newTable(THT7 *t7);
/** An instance of a class that writes one value, such as the table of an nn module's fields. */
TH_API THT7Value *THT7_newObject(THT7 *t7, const char *className, int version, THT7Value *payload);
/** Sets an entry of a table or a field of an object; nil removes it. The time is linear in the number of entries. */
TH_API THStatus THT7_set(THT7Value *table, THT7Value *key, THT7Value *value);
/** Adds `value` to a list, under the key THT7_count(list) + 1. */
TH_API THStatus THT7_append(THT7 *t7, THT7Value *list, THT7Value *value);

#define TH_GENERIC_FILE "generic/THT7.h"
#include "THGenerateAllTypesAndHalf.h"

#endif
