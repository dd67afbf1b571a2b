/* THCRandom_generatorStates, used as a client's kernel would. */
#include <curand_mtgp32_host.h>
#include <curand_mtgp32_kernel.h>

#include <THC/THC.h>
#include <check.h>

extern "C" {
#include "support/fixture.h"
}

constexpr int STATES = 64, THREADS = 256;

static __global__ void draw(curandStateMtgp32 *states, unsigned *sum)
{
    curand(&states[blockIdx.x]);
    atomicAdd(sum, curand(&states[blockIdx.x]));
}

/* Uses every state, and returns a digest of what they gave. Without a GPU, it changes them directly. */
static unsigned use(curandStateMtgp32 *states)
{
    unsigned sum = 0, *device_sum = nullptr;
    if (!on_cuda()) {
        for (int i = 0; i < STATES; i++)
            sum += states[i].s[states[i].offset++]++ + states[i].k->pos_tbl[states[i].pIdx];
        return sum;
    }
    THCudaCheck(cudaMalloc(&device_sum, sizeof sum));
    THCudaCheck(cudaMemset(device_sum, 0, sizeof sum));
    draw<<<STATES, THREADS>>>(states, device_sum);
    THCudaCheck(cudaMemcpy(&sum, device_sum, sizeof sum, cudaMemcpyDeviceToHost));
    THCudaCheck(cudaFree(device_sum));
    return sum;
}

TEST(mtgp_states_are_those_that_curand_makes_from_the_seed)
{
    if (!on_cuda())
        SKIP("cuRAND's set-up needs a GPU");
    const uint64_t seed = 0x500000007;
    curandStateMtgp32 *states = nullptr;
    mtgp32_kernel_params *parameters = nullptr;
    THCudaCheck(cudaMalloc(&states, STATES * sizeof *states));
    THCudaCheck(cudaMalloc(&parameters, sizeof *parameters));
    curandMakeMTGP32Constants(mtgp32dc_params_fast_11213, parameters);
    curandMakeMTGP32KernelState(states, mtgp32dc_params_fast_11213, parameters, STATES, seed);
    THCRandom_manualSeed(state, seed);
    ck_assert_uint_eq(use(THCRandom_generatorStates(state)), use(states));
    THCudaCheck(cudaFree(states));
    THCudaCheck(cudaFree(parameters));
}

TEST(mtgp_states_follow_seeds_and_saved_states)
{
    THByteTensor *before = THByteTensor_new(), *after = THByteTensor_new();
    THCRandom_init(state, THCState_getNumDevices(state), 0);
    THCRandom_manualSeed(state, 1);
    THCRandom_getRNGState(state, before);
    curandStateMtgp32 *states = THCRandom_generatorStates(state);
    const unsigned first = use(states);
    THCRandom_getRNGState(state, after);
    const unsigned second = use(states);
    ck_assert_uint_ne(first, second);
    ck_assert_int_eq(before->size[0], 40);

    THCRandom_manualSeed(state, 2);
    ck_assert_uint_ne(use(states), first);
    THCRandom_manualSeedAll(state, 1);
    ck_assert_uint_eq(use(states), first);
    THCRandom_setRNGState(state, before);
    ck_assert_uint_eq(use(states), first);
    ck_assert_ptr_eq(THCRandom_generatorStates(state), states);

    THCRandom_init(state, THCState_getNumDevices(state), 0);
    THCRandom_setRNGState(state, after);
    ck_assert_uint_eq(use(THCRandom_generatorStates(state)), second);
    THByteTensor_free(before);
    THByteTensor_free(after);
}
