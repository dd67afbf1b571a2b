/* The loops of the CPU's reductions. They read rows of adjacent elements, and give each fold's two values as scalars.
 * An index counts from 1, since 0 is the seed's. */
#pragma once

#include "TH/kernels/cpu.h"
#include "core/formulas/statistic.h"

/* The most elements of a row. A sum of that many bytes or Shorts fits 32 bits. */
enum { TH_LONGEST_ROW = 16384 };
enum { TH_MOST_FOLDS = 1024 }; /* side by side */
enum { TH_FEW_COLUMNS = 32 };  /* with fewer, a quick sum of Floats stays in registers */

typedef struct {
    const void *data;
    int width, height;
    int64_t pitch; /* from one row to the next, in elements */
} th_leaf;

/* Folds side by side. Each array has room for `count` scalars. */
typedef struct {
    int count;
    const void *seeds;
    double p;
    void *as, *bs; /* the values so far, for folds of columns */
} th_folds;

/* Gives each row to a fold of its own. */
typedef void th_row_loop(const th_folds *folds, th_leaf rows, th_scalar *first, th_scalar *second);
/* Gives the columns to the folds from `first` on, which have taken `done` elements. */
typedef void th_column_loop(const th_folds *folds, int first, th_leaf rows, int done);

typedef struct {
    th_row_loop *rows; /* NULL if a function below gives it */
    void (*start)(const th_folds *folds);
    th_column_loop *columns; /* likewise */
    void (*finish)(const th_folds *folds, th_scalar *first, th_scalar *second);
    void (*merge)(int count, th_scalar *as, th_scalar *bs, const th_scalar *cs, const th_scalar *ds);
    th_type second_type;
} th_fold_loops;

/* For any type but a narrow one. */
const th_fold_loops *th_loops_of(th_type type, th_fold fold);
/* Replaces the values of `count` folds over `length` elements by the statistic's results. */
void th_conclude_folds(const th_statistic *statistic, th_fold fold, bool floating, int64_t length, int count,
                       th_scalar *as, th_scalar *bs);

/* For sums and extremes, a loop that costs little for each row, needs no seeds and takes narrow types too; or NULL. A
 * sum that will be `rounded` to Float or less may begin in Float. */
th_row_loop *th_quick_rows(th_type type, th_fold fold, bool rounded);
/* Likewise for a range of which one end is wanted. It gives that as both. */
th_row_loop *th_one_end_of_rows(th_type type, bool greatest);
/* Likewise for the columns of a Float or narrow sum, whose folds are Float's. */
th_column_loop *th_quick_columns(th_type type, th_fold fold, bool rounded);

/* For Float and Double. */
th_row_loop *th_logsumexp_rows(th_type type);
th_column_loop *th_logsumexp_columns(th_type type);

TH_INLINE bool th_gives_index(th_fold fold)
{
    return fold == TH_FOLD_argmin || fold == TH_FOLD_argmax;
}
