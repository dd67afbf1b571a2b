/* What a THX tensor is: its layout, and what it owns. */
#pragma once

#include "THX/tensor/shape.h"
#include "THX/tensor/type.h"
#include "core/base/call.h"

/* An output of a node of the tape, or with no node, a value that has no history. */
typedef struct {
    struct thx_node *node;
    int output;
} thx_edge;

struct THXTensor {
    THXType type;
    int device;
    struct THCState *state; /* NULL on the CPU */
    th_storage *storage;    /* of the typed library, with one reference; NULL if there are no elements, or if sparse */
    int64_t offset;
    thx_shape shape;
    int64_t stride[TH_MAX_RANK];
    bool is_fixed;  /* of this handle alone: see THXTensor_setFixed */
    bool is_number; /* stands for a Python number, which yields to tensors in type promotion */

    double scale; /* if quantised, an element q means (q - zero_point) * scale */
    int64_t zero_point;

    THXTensor *indices, *values; /* of a sparse COO tensor, which owns the two handles */
    bool coalesced;

    bool is_leaf;     /* of this handle alone: it collects a gradient */
    thx_edge origin;  /* likewise, with one reference. Only the tape sets it */
    uint64_t lineage; /* to the tape, tensors are views of each other if they share this and a storage */
};

#define THX_FRESH ((THXTensor){.device = THX_CPU})

/* The size of a dimension from thx_dim. */
static inline int64_t thx_length(const THXTensor *tensor, int dim)
{
    return tensor->shape.rank == 0 ? 1 : tensor->shape.size[dim];
}

/* PyTorch's result_type: within a category, tensors of rank 0 and numbers do not widen those of higher rank. */
THXType thx_result_type(const THXTensor *const tensors[], int count);

void thx_set_contiguous_strides(THXTensor *tensor);
/* THXTensor_data for THX's own use, which does not expose the memory. */
void *thx_data(const THXTensor *tensor);
/* The tensor as the core describes layouts. Rank 0 becomes [1], and a tensor without elements gets rank 0. */
th_view thx_core_view(const THXTensor *tensor);
bool thx_may_overlap(const THXTensor *a, const THXTensor *b);
bool thx_may_overlap_itself(const THXTensor *tensor);

/* THX writes a Bool as 0 or 1, but memory that others can reach may hold any byte. */
void thx_expose(const THXTensor *tensor);
bool thx_may_hold_any_byte(const THXTensor *tensor);

/* Gives a tensor that has its type, device, state and shape a new storage and contiguous strides. It may raise. */
void thx_allocate(THXTensor *tensor);
/* Memory for new tensors on a GPU from elsewhere than the allocator. */
typedef struct thx_supplier {
    bool (*supply)(struct thx_supplier *self, THXTensor *tensor); /* gives it a storage, or else is false */
} thx_supplier;
/* The thread's, which is usually NULL. */
extern _Thread_local thx_supplier *thx_supply;
/* Makes the fresh handle `to` one more owner of all that `from` has. It is false, and leaves `to` for THXTensor_clear,
 * if there is no memory for a sparse tensor's parts. */
bool thx_share(THXTensor *to, const THXTensor *from);
/* Lets go of what the tensor owns, and leaves its fields as they are. */
void thx_release(const THXTensor *tensor);
/* Has thx_release end with a call of `forget`, by when the storage may be gone. */
void thx_after_release(void (*forget)(const THXTensor *tensor));

/* A number greater than any that it gave before, to any thread, and never 0. */
uint64_t thx_serial_number(void);
