/* The names that the Haskell bindings import, declared as they declare them. */
#include "support/fixture.h"

void THCudaFloatTensor_add(void *, void *, void *, float);
ptrdiff_t THCudaFloatStorage_size(void *, void *);
void THCudaFloatTensor_range(void *, void *, double, double, double);
void THCudaFloatTensor_arange(void *, void *, double, double, double);
double THCudaFloatTensor_sumall(void *, void *);
double THCudaFloatTensor_prodall(void *, void *);
double THCudaFloatTensor_meanall(void *, void *);
double THCudaFloatTensor_trace(void *, void *);
double THCudaFloatTensor_varall(void *, void *, int);
double THCudaFloatTensor_stdall(void *, void *, int);
double THCudaFloatTensor_normall(void *, void *, float);
double THCudaFloatTensor_dot(void *, void *, void *);
double THCudaFloatTensor_dist(void *, void *, void *, float);

TEST(float_spellings_name_the_same_functions)
{
    THCudaTensor *t = empty_tensor(OF(Float));
    THCudaFloatTensor_add(state, t, VECTOR_OF(OF(Float), 1, 2), 0.5F);
    ASSERT_ELEMENTS(t, 1.5, 2.5);
    ck_assert_int_eq(THCudaFloatStorage_size(state, t->storage), 2);
}

TEST(float_spellings_pass_accreal_as_double)
{
    THCudaTensor *t = tensor_of(OF(Float), SHAPE(2, 2), DENSE, VALUES(1, 5, 5, 1));
    THCudaTensor *steps = empty_tensor(OF(Float));
    THCudaFloatTensor_arange(state, steps, 1, 2.5, 0.5);
    ASSERT_ELEMENTS(steps, 1, 1.5, 2);
    THCudaFloatTensor_range(state, steps, 1, 2.5, 0.5);
    ASSERT_ELEMENTS(steps, 1, 1.5, 2, 2.5);
    ck_assert_double_eq(THCudaFloatTensor_sumall(state, t), 12);
    ck_assert_double_eq(THCudaFloatTensor_prodall(state, t), 25);
    ck_assert_double_eq(THCudaFloatTensor_meanall(state, t), 3);
    ck_assert_double_eq(THCudaFloatTensor_trace(state, t), 2);
    ck_assert_double_eq_tol(THCudaFloatTensor_varall(state, t, 1), 4, 1e-6);
    ck_assert_double_eq_tol(THCudaFloatTensor_stdall(state, t, 1), 2, 1e-6);
    ck_assert_double_eq(THCudaFloatTensor_normall(state, t, 1), 12);
    ck_assert_double_eq(THCudaFloatTensor_dot(state, t, steps), 21);
    ck_assert_double_eq(THCudaFloatTensor_dist(state, t, steps, 1), 8);
}
