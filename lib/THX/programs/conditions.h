/* The tests of patterns.def. Each names the letters that it reads, and after an arrow those that it gives. */
#pragma once

#include "THX/programs/match.h"

/* The tensors of the parts all have the result's type. */
bool thx_has_one_type(thx_match *m);
/* x and y have the result's type and sizes. */
bool thx_keeps_type(thx_match *m);
/* x has the result's type, and y that in which it computes. */
bool thx_is_widened(thx_match *m);

/* x, e -> n, a list of the last size of x. */
bool thx_fits_norm(thx_match *m);
/* v has an element for each column of the result, and any n is one size. */
bool thx_fits_row(thx_match *m);
/* Likewise, and w is a matrix -> w, transposed. */
bool thx_fits_linear(thx_match *m);
/* The batch w is one matrix, expanded -> w, that matrix. */
bool thx_repeats_matrix(thx_match *m);
/* The filters w, the bias b, and the norm's a, c, m and v are constant; e -> w and b, with the norm in them. */
bool thx_folds_batch_norm(thx_match *m);
/* x is a batch for the filters w, and any y has the type and the sizes of their convolution, and is not expanded. */
bool thx_ends_convolution(thx_match *m);

/* x is one row, and the rows of w are dense. Any norm has a weight g -> e, where the default is spelt out. */
bool thx_projects_row(thx_match *m);
/* Likewise, and u has the layout of w. Any f is e. */
bool thx_gates_row(thx_match *m);
/* Likewise, and r has the sizes of the product. */
bool thx_adds_to_row(thx_match *m);

/* a and b are the halves of x, and each of c and s is one table twice -> c and s, once. */
bool thx_fits_rotary(thx_match *m);
/* q, k and v are the batches of matrices for the scores y -> q, k and v by heads, and the scale s. */
bool thx_fits_attention(thx_match *m);
/* q -> the scale s. */
bool thx_has_usual_scale(thx_match *m);
/* k and v are copies that repeat each head -> k and v, the originals. */
bool thx_repeats_heads(thx_match *m);
/* The mask m is constant, and hides nothing or just the keys after each query -> c, whether it is the latter. */
bool thx_needs_no_mask(thx_match *m);

/* For those. */
#define LETTER(name) (m->letters[#name[0] - 'a'])
#define VALUE(name) (m->pass->b.p->values.items[LETTER(name).value])
/* A temporary that shows a value, or NULL unless that is constant. */
const THXTensor *thx_elements_of(thx_match *m, thx_term term);
/* Of the memory of `model`. */
thx_term thx_view_term(thx_match *m, thx_term model, const THXTensor *layout);
/* With the last two dimensions swapped. */
thx_term thx_transposed_term(thx_match *m, thx_term matrices);
bool thx_has_sizes_of(const THXProgram *draft, int value, int model);
