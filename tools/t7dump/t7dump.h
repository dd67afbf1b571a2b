/* t7dump prints a .t7 file and exports its tensors. Any failure ends the program with a message. */
#pragma once

#include <TH/TH.h>
#include <stdbool.h>

/* One place where a value appears. */
typedef struct node {
    const THT7Value *value;
    char *step; /* from the parent, in the syntax of THT7_find: printable ASCII */
    struct node *parent, *first_child, *next_sibling;
    const struct node *original; /* if the value is shared, and spelt out at that other place */
    struct node *next_queued;
} node;

/* Unfolds a graph into a tree, with each shared value spelt out where its path is shortest and keys in order. */
node *tree_of(const THT7Value *root);
/* The node after `n`, depth first; NULL at the end. */
node *next_node(const node *n);
void free_tree(node *root);

enum { LONGEST_PATH = 1000 };
typedef struct {
    char text[LONGEST_PATH + 4];
    bool whole; /* else it is "..." and the end of the path */
} path;
path path_of(const node *n);

/* With \", \\ and \xHH for all but printable ASCII. */
void print_escaped(FILE *out, const char *bytes, size_t length);
/* With the digits that it needs to read back exactly. */
void print_number(FILE *out, double number);

/* A tensor of any type, or a storage as a vector. */
typedef struct {
    const char *dtype; /* as safetensors names it */
    int64_t width;
    double (*load)(const void *element);
    const char *data;
    int64_t offset, storage_size;
    int rank;
    int64_t size[25], stride[25];
} array;
/* False if the value is neither. */
bool as_array(const THT7Value *value, array *a);
int64_t element_count(const array *a);
bool is_contiguous(const array *a);
/* Visits the elements in row-major order, one row of the last dimension at a time. */
void each_row(const array *a, void (*visit)(const array *a, const char *row, void *context), void *context);

/* Views can describe far more elements than their file holds, so these visit no more than `budget` in all. */
void print_tree(FILE *out, const node *root, int64_t budget);
void export_safetensors(const char *file_name, const node *root, int64_t budget);
