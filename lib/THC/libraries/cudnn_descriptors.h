/* Private to cudnn_operations.c and cudnn_plan.c: cuDNN's back-end functions, and words for making its descriptors. */
#pragma once

#include "THC/libraries/cudnn_graph.h"

#ifdef THC_HAS_CUDNN_GRAPHS

// clang-format off
#define FUNCTIONS(X)                                                                                              \
    X(Create) X(Destroy) X(SetStream) X(GetVersion) X(GetErrorString) X(GetLastErrorString) X(BackendExecute)     \
    X(BackendCreateDescriptor) X(BackendDestroyDescriptor) X(BackendSetAttribute) X(BackendGetAttribute) X(BackendFinalize)
// clang-format on

#define POINTER(name) __typeof__(cudnn##name) *name;
extern struct thc_dnn {
    FUNCTIONS(POINTER)
} thc_dnn;

/* Fills that table, or fails with TH_UNAVAILABLE. */
THStatus thc_load_cudnn(void);

enum { MOST_PARTS = 256, MOST_OPERATIONS = 48, REASON_BYTES = 256 };

typedef cudnnBackendDescriptor_t descriptor;

/* Descriptors that are made together and destroyed together, and the first failure among them. */
struct thc_graph {
    const thc_graph_settings *settings;
    const thc_layout *layouts;
    descriptor parts[MOST_PARTS], operations[MOST_OPERATIONS], operands[THC_GRAPH_OPERANDS];
    int part_count, operation_count;
    char failure[REASON_BYTES]; /* empty if there is none */
};

/* Calls a function unless something has failed, and tells whether all is well. */
#define DNN(g, name, ...) (!(g)->failure[0] && thc_dnn_check(g, thc_dnn.name(__VA_ARGS__)))
bool thc_dnn_check(thc_graph *g, cudnnStatus_t status);

typedef struct {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count; /* 0 leaves it out */
    const void *values;
} attribute;

#define MANY(name, type, count, values) ((attribute){CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values})
#define ONE(name, type, value) MANY(name, type, 1, (__typeof__(value)[]){value})
#define PART(name, part) MANY(name, BACKEND_DESCRIPTOR, (part) != NULL, &(part))
#define MAKE(g, kind, ...)                                                         \
    thc_dnn_make(g, CUDNN_BACKEND_##kind##_DESCRIPTOR, (attribute[]){__VA_ARGS__}, \
                 TH_COUNT_OF(((attribute[]){__VA_ARGS__})))

/* These give a new part, or NULL: one that is blank, and one that is finalised with those attributes. */
descriptor thc_dnn_create(thc_graph *g, cudnnBackendDescriptorType_t kind);
descriptor thc_dnn_make(thc_graph *g, cudnnBackendDescriptorType_t kind, const attribute *attributes, int count);
void thc_dnn_destroy_parts(thc_graph *g);

static inline int64_t id_of(int operand)
{
    return 1 + operand;
}

#endif
