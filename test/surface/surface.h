/* Promises that every typed function must keep. The functions come from the headers, so none is forgotten, and valid
 * arguments for each are found by trying small random ones. */
#pragma once

#include "support/fixture.h"

typedef enum {
    NOTHING,
    A_TENSOR,
    A_STORAGE,
    SIZE_LIST,
    GENERATOR,
    OPTION,
    SMALL_INTEGER,
    LARGE_INTEGER,
    FRACTION,
} role;

typedef union {
    void *pointer;
    int64_t integer;
    double fraction;
} datum;

/* A list of parameters leaves out THC's state, and ends with one more for the result. */
enum { MAX_PARAMETERS = 24 };

typedef struct {
    const char *name;
    void (*call)(const datum *arguments, datum *result);
    int count;
    struct parameter {
        const char *name;
        role what;
        kind k;
    } parameters[MAX_PARAMETERS];
} function;

extern const function functions[];
extern const int function_count;

/* Whether the function's name matches an extended regular expression. */
bool is_named(const function *f, const char *pattern);

typedef enum { INTACT, ABSENT, TOO_MANY_DIMENSIONS, OUTSIDE_STORAGE, WILD_VALUES } defect;

/* How to make the arguments of a call, any number of times. */
typedef struct {
    const function *f;
    bool definite; /* square matrices are symmetric and positive definite */
    struct ingredient {
        shape s; /* of a tensor; the values of a size list; its count is a storage's size */
        layout l;
        int seed;
        defect flaw;
        bool is_first; /* the very tensor that the first parameter gets */
        datum scalar;
    } of[MAX_PARAMETERS];
} recipe;

/* What can be seen of an argument or a result. Huge tensors have no values. */
typedef struct {
    shape s;
    const value *values;
} snapshot;

typedef struct {
    recipe r;
    datum data[MAX_PARAMETERS];
    THStatus status;
    int blamed; /* the position that an argument error gave a handler, or 0 */
    snapshot before[MAX_PARAMETERS], after[MAX_PARAMETERS];
} trial;

/* Its tensors have one shape, or are cubes of one side. */
recipe random_call(const function *f, bool large);
/* A valid call. If n is odd, its outputs have their final shapes; for every fourth n it is larger. It fails the test if
 * there is none. */
recipe valid_call(const function *f, int n);
/* The arguments last until the test ends, or until tear_down. */
trial *prepare(const recipe *r);
/* Calls the function and waits for the device. In TH_ERRORS_RAISE mode the handler long-jumps. */
THStatus run(trial *t, THErrorMode mode);
trial *run_once(const recipe *r);

/* The call as text, for messages. */
const char *describe(const trial *t);
bool was_changed(const trial *t, int parameter);
/* That the error names the function, and that no argument was changed. */
void assert_clean_refusal(const trial *t);
/* That the first `count` parameters and the result came out the same, but for rounding. */
void assert_same_outcome(const trial *got, const trial *want, int count);

/* Functions whose results hold whatever was in memory. */
#define UNINITIALISED "_(resize.*|newWithSize.*|newWithStorage.*|setStorage.*|preserveReduceDimSemantics)$"

/* The library's own host and device allocations on this thread. Those above 64 MB always fail. */
void watch_allocations(void);
/* Makes the n-th from now fail, and all later ones too if `lastingly`. An n of 0 means none. */
void plan_failure(int n, bool lastingly);
/* Between these two, the plan is in force. */
void begin_failures(void);
void end_failures(void);
bool failure_was_reached(void);
/* How many host blocks that were allocated while a plan was in force are still held. */
int blocks_held(void);

/* Defines a test for each function of the library under test that `applies` accepts. */
#define PROMISE(name, applies)                                                   \
    static void name(const function *f);                                         \
    static void check_##name(int iteration TH_UNUSED)                            \
    {                                                                            \
        name(begin_promise());                                                   \
    }                                                                            \
    __attribute__((constructor)) static void add_##name(void)                    \
    {                                                                            \
        for (const function *f = functions; f < functions + function_count; f++) \
            if (applies)                                                         \
                add_promise(f, #name, check_##name, __FILE__);                   \
    }                                                                            \
    static void name(const function *f)
void add_promise(const function *f, const char *name, TFun check, const char *file);
const function *begin_promise(void);
