/* A program is a list of steps on numbered values.
 *
 * One step makes a value, and later ones may write into it or into a view of it; only the two arms of a choice both
 * make the same one. Steps hold no positions in the list, so a pass may add, drop or move them, and then calls
 * thx_finish_program again. As in a scope, the functions that build a program do nothing after a failure.
 */
#pragma once

#include <pthread.h>

#include "THX/call/table.h"

/* Values are numbered from 1, and 0 stands for none. */
typedef struct {
    THXArgumentKind kind;     /* a tensor, an integer, a number or a boolean */
    THXType type;             /* THX_AUTO if it is not known */
    int rank;                 /* likewise -1 */
    const int64_t *sizes;     /* NULL unless they are the same in every run, which then checks them */
    const char *const *names; /* NULL, or those that its dimensions are given once it is made */
    const int64_t *order;     /* its dimensions by falling stride in PyTorch, or NULL if it was row-major there */
    bool is_copy;             /* in PyTorch, though it may be a view here */
    bool is_stand_in;         /* a copy, with PyTorch's strides, of what it used as it was */
    int base;                 /* the value whose memory it may view, or its own number */
    bool is_given;            /* an input or a weight */
    int written_until;        /* of a base: how many steps there are up to the last that writes it, or 0 */
    int last_use;             /* the position of a step, or INT_MAX if it outlasts them all */

    /* The rest is for a draft (draft.h). */
    const int64_t *strides;    /* NULL unless it is steady: its type, sizes and these are the same in every run */
    int64_t offset;            /* of a steady value, from its base's first element */
    const THXTensor *constant; /* of a given base, if its elements are the same too */
    bool is_rearranged;        /* of a base: a pass has chosen its strides, so its op is given memory that lies so */
    int heir_of;               /* 0, or a base that the step which makes this one can write it over */
} thx_value;

/* An argument, or a recipe for one. A number may stand for a tensor, and an integer for a number. */
typedef struct {
    THXArgument constant; /* always has the kind, and the count of a list */
    int value;            /* takes the place of the constant */
    const int *items;     /* of a list: NULL, or for each item a value that takes its place, or 0 */
} thx_term;

typedef enum {
    THX_CALL,    /* of an op */
    THX_COMPUTE, /* a function of sizes.h */
    THX_IF,      /* its operand chooses the steps up to THX_ELSE, or those from there to THX_END */
    THX_ELSE,
    THX_END,
} thx_step_kind;

typedef struct {
    thx_step_kind kind;
    const thx_op *op;
    const struct thx_size_function *function;
    int operand_count, result_count;
    const thx_term *operands; /* for an op, one for each parameter */
    const int *results;       /* with a list's items in line, and 0 for one that is not wanted */
    bool in_place;            /* it writes its first operand, and has no results */
    bool overwrites;          /* its results exist already, and are written where they lie */
    bool without_tape;
    int source; /* in a draft, the position of the step that it comes from, for messages */
} thx_program_step;

/* factor * symbol + offset, where the symbols are the free sizes, numbered from 1. Symbol -1 allows any size. */
typedef struct {
    int symbol;
    int64_t factor, offset;
} thx_dimension;

typedef struct {
    const char *name;
    int64_t least, most;
} thx_symbol;

/* An input, an output or a weight. */
typedef struct {
    const char *name;
    int value;
    int device;                      /* of an input */
    const thx_dimension *dimensions; /* likewise */
    THXTensor *tensor;               /* of a weight, which owns it */
    bool is_parameter;
} thx_port;

#define THX_ARRAY(Item)  \
    struct {             \
        Item *items;     \
        int count, room; \
    }
typedef THX_ARRAY(thx_port) thx_ports;

struct THXProgram {
    THX_ARRAY(thx_value) values;
    THX_ARRAY(thx_program_step) steps;
    THX_ARRAY(thx_symbol) symbols;
    thx_ports inputs, outputs, weights;
    struct thx_block *memory; /* of all that those point to */
    size_t bytes, most_bytes; /* of that and the values */
    int most_steps;
    int device;
    struct THCState *state;
    bool is_recorded;     /* so it has its casts and its backward pass already, and no mode applies to it */
    bool needs_host;      /* some of the work is not the device's, so a CUDA graph would miss it */
    bool writes_weights;  /* so runs take turns */
    pthread_mutex_t turn; /* for that */

    bool is_draft;
    int borrowed_weights; /* how many of a draft's weights, from the first, are its program's handles */

    int passes;      /* a set of THXPass */
    int64_t edition; /* counts the changes of that */
    struct thx_plans *plans;
    void (*free_plans)(struct thx_plans *plans);

    bool uses_graphs;
    int64_t launches;
    pthread_mutex_t graphs_lock;
    struct thx_graphs *graphs;
    void (*free_graphs)(struct thx_graphs *graphs);
};

/* For THFree; NULL after a failure. */
void *thx_host_allocation(THXScope *s, size_t bytes);

/* These return NULL after a failure. What they give lasts as long as the program, and starts as zeros. */
THXProgram *thx_new_program(THXScope *s, int device);
void *thx_program_memory(THXScope *s, THXProgram *p, int64_t count, size_t item_bytes);
void *thx_program_copy(THXScope *s, THXProgram *p, const void *items, int64_t count, size_t item_bytes);
/* "" after a failure. */
const char *thx_program_text(THXScope *s, THXProgram *p, const char *text, size_t length);

/* Adds an item to a THX_ARRAY, which THFree frees, and tells whether all is well. */
#define THX_APPEND(array, ...)                                                                         \
    (thx_make_room(s, (void **)&(array).items, (array).count, &(array).room, sizeof *(array).items) && \
     ((array).items[(array).count++] = (__VA_ARGS__), true))
bool thx_make_room(THXScope *s, void **items, int count, int *room, size_t item_bytes);

/* 0 after a failure. */
int thx_add_value(THXScope *s, THXProgram *p, THXArgumentKind kind, THXType type, int rank);
/* A value on the memory of `tensor`, or 0. The name is copied. */
int thx_add_weight(THXScope *s, THXProgram *p, const char *name, const THXTensor *tensor, bool is_parameter);
/* Copies the two arrays of the step, but not what its operands point to. */
void thx_add_step(THXScope *s, THXProgram *p, thx_program_step step);
/* Works out what follows from the steps: the base, last write and last use of each value. */
void thx_finish_program(THXProgram *p);

static inline thx_term thx_term_of(const THXProgram *p, int value)
{
    return (thx_term){.constant = {.kind = p->values.items[value].kind}, value, NULL};
}

/* No step makes a steady view. A run shows its base's memory in that layout wherever it is used. */
static inline bool thx_is_implicit(const THXProgram *p, int value)
{
    return p->values.items[value].strides && p->values.items[value].base != value;
}
/* That of a steady value. It owns nothing. */
THXTensor thx_layout_of(const THXProgram *p, int value);
/* A temporary that shows a steady value in the memory of its base. */
THXTensor *thx_view_in(THXScope *s, const THXTensor *base, const thx_value *value);
/* Of a steady value that is dense. */
int64_t thx_bytes_of(const thx_value *value);
/* Whether a steady value has those sizes, and those strides wherever a size is over 1. */
bool thx_lies_as(const thx_value *value, int rank, const int64_t *sizes, const int64_t *strides);

static inline bool thx_is_list_kind(THXArgumentKind kind)
{
    return kind == THX_ARG_TENSORS || kind == THX_ARG_INTEGERS || kind == THX_ARG_NUMBERS || kind == THX_ARG_BOOLEANS ||
           kind == THX_ARG_TEXTS;
}

/* An item of a list of constants. That of a list of tensors is none. */
THXArgument thx_constant_item(const THXArgument *list, int i);
/* Whether a step may write the tensors of that operand. */
bool thx_writes_operand(const thx_program_step *step, int k);
/* Calls `visit` for each value that a step reads, writes or makes. */
void thx_visit_values(const thx_program_step *step, void (*visit)(int value, void *context), void *context);
/* The op's name in C, or the function's. */
const char *thx_step_name(const thx_program_step *step);

typedef struct {
    char text[THX_MESSAGE_BYTES];
} thx_reason;
/* Makes the scope sound again and gives the reason why it has just failed, to fail it anew with more said. */
thx_reason thx_take_back_failure(THXScope *s);
