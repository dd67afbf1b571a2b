#include "THC/kernels/common.cuh"
#include "core/ops/philox.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256;
constexpr int BLOCKS_PER_THREAD = 4;

/* with_type for device code, limited to the types that a law's variates can have to become. */
template <th_law law, bool wide, typename Body>
__device__ __forceinline__ void with_output_type(th_type type, Body body)
{
    if constexpr (law == TH_INTEGERS || law == TH_BERNOULLI || law == TH_GEOMETRIC) {
        /* These convert alike to signed and unsigned bytes. */
        if (th_width(type) == 1)
            return body(uint8_t());
        if (type == TH_Short)
            return body(int16_t());
        if (type == TH_Int)
            return body(int32_t());
        if (type == TH_Long)
            return body(int64_t());
        if (type == TH_Double)
            return body(double());
    } else if constexpr (wide) {
        return body(double());
    }
    type == TH_Float ? body(float()) : type == TH_Half ? body(__half()) : body(__nv_bfloat16());
}

template <typename T, th_law law, bool wide>
__device__ __forceinline__ T variate(const th_variates &variates, int k)
{
    if constexpr (!wide)
        return T(variates.narrow[k]);
    else if constexpr (law == TH_INTEGERS || law == TH_GEOMETRIC)
        return T(number_t<T>(variates.whole[k]));
    else
        return T(variates.wide[k]);
}

/* Graphs may run at once, on several streams. */
__global__ void take_turn(th_turn *turns, th_turn *taken)
{
    await_turn();
    taken->seed = turns->seed;
    taken->call = atomicAdd(reinterpret_cast<unsigned long long *>(&turns->call), 1ULL);
}

__device__ __forceinline__ th_recipe with_turn(th_recipe recipe, const th_turn *turn)
{
    recipe.seed = turn->seed;
    recipe.call = turn->call;
    return recipe;
}

/* A thread stores all the elements of a block at once. */
template <th_law law, bool wide>
__device__ __forceinline__ void fill_blocks(const th_recipe &recipe, void *data, th_type type, int64_t count)
{
    constexpr int N = wide ? 2 : 4;
    with_output_type<law, wide>(type, [&](auto zero) {
        using T = decltype(zero);
        const bool aligned = is_aligned(data, alignof(Pack<T, N>));
        int64_t block = int64_t(blockIdx.x) * (THREADS * BLOCKS_PER_THREAD) + threadIdx.x;
#pragma unroll 1
        for (int turn = 0; turn < BLOCKS_PER_THREAD && block * N < count; turn++, block += THREADS) {
            const th_variates variates = th_philox_variates(&recipe, law, wide, block);
            Pack<T, N> pack;
            for (int k = 0; k < N; k++)
                pack.at[k] = variate<T, law, wide>(variates, k);
            if (aligned && block * N + N <= count) {
                static_cast<Pack<T, N> *>(data)[block] = pack;
            } else {
                for (int k = 0; k < N; k++)
                    if (block * N + k < count)
                        static_cast<T *>(data)[block * N + k] = pack.at[k];
            }
        }
    });
}

template <th_law law, bool wide>
__global__ void __launch_bounds__(THREADS)
    fill_dense(const __grid_constant__ th_recipe recipe, void *data, th_type type, int64_t count)
{
    await_turn();
    fill_blocks<law, wide>(recipe, data, type, count);
}

template <th_law law, bool wide>
__global__ void __launch_bounds__(THREADS)
    fill_dense_in_turn(th_recipe recipe, const th_turn *turn, void *data, th_type type, int64_t count)
{
    await_turn();
    fill_blocks<law, wide>(with_turn(recipe, turn), data, type, count);
}

__device__ double load_chance(const void *data, th_type type, int64_t offset)
{
    if (type == TH_Char)
        return static_cast<const int8_t *>(data)[offset];
    double chance = 0;
    with_output_type<TH_BERNOULLI, false>(type, [&](auto zero) {
        using T = decltype(zero);
        chance = double(number_t<T>(static_cast<const T *>(data)[offset]));
    });
    return chance;
}

/* Any layout, in memory order. A thread computes a whole block for its one element, which costs less than scattered
 * stores would. The offsets are those of the output, of the element in row-major order, and of the chance, if any. */
template <th_law law, bool wide>
__global__ void __launch_bounds__(THREADS)
    fill_strided(th_recipe recipe, const th_turn *turn, const __grid_constant__ Offsets<3> offsets, void *data,
                 th_type type, const void *chances, th_type chance_type, int64_t count)
{
    await_turn();
    constexpr unsigned N = wide ? 2 : 4;
    const int64_t step = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (step >= count)
        return;
    if (turn)
        recipe = with_turn(recipe, turn);
    int64_t offset[3];
    offsets.at(step, offset);
    if (law == TH_BERNOULLI && chances)
        recipe.range = th_successes(load_chance(chances, chance_type, offset[2]));

    const uint64_t element = offset[1];
    th_variates variates = th_philox_variates(&recipe, law, wide, element / N);
    for (unsigned k = 1; k < N; k++) {
        if constexpr (wide)
            variates.whole[0] = element % N == k ? variates.whole[k] : variates.whole[0];
        else
            variates.narrow[0] = element % N == k ? variates.narrow[k] : variates.narrow[0];
    }
    with_output_type<law, wide>(type, [&](auto zero) {
        using T = decltype(zero);
        static_cast<T *>(data)[offset[0]] = variate<T, law, wide>(variates, 0);
    });
}

template <th_law law, bool wide>
THStatus fill(th_call *call, const th_philox &problem)
{
    const th_view *out = problem.out, *chances = problem.chances;
    const int64_t count = th_count(&out->shape);
    th_turn *turn = nullptr;
    if (problem.turns) {
        TH_TRY(th_scratch(call, 1, sizeof *turn, &turn));
        TH_TRY(launch(call, take_turn, {1, 1}, problem.turns, turn));
    }
    if (th_is_dense(out) && !chances) {
        const unsigned blocks = th_ceil_div(count, THREADS * BLOCKS_PER_THREAD * (wide ? 2 : 4));
        if (turn)
            return launch(call, fill_dense_in_turn<law, wide>, {blocks, THREADS}, problem.recipe, turn, out->data,
                          out->type, count);
        return launch(call, fill_dense<law, wide>, {blocks, THREADS}, problem.recipe, out->data, out->type, count);
    }
    const th_view numbering = th_dense_view(nullptr, out->type, out->device, &out->shape);
    const th_view *views[] = {out, &numbering, chances};
    th_loop loop;
    th_plan(&loop, views, chances ? 3 : 2, TH_MEMORY_ORDER);
    return launch(call, fill_strided<law, wide>, {unsigned(th_ceil_div(count, THREADS)), THREADS}, problem.recipe, turn,
                  Offsets<3>(loop), out->data, out->type, chances ? chances->data : nullptr,
                  chances ? chances->type : out->type, count);
}

template <th_law law>
THStatus fill_floating(th_call *call, const th_philox &problem)
{
    return problem.recipe.wide ? fill<law, true>(call, problem) : fill<law, false>(call, problem);
}

THStatus fill_by_law(th_call *call, const th_philox &problem)
{
    switch (problem.recipe.law) {
    case TH_INTEGERS:
        return fill<TH_INTEGERS, true>(call, problem);
    case TH_BERNOULLI:
        return fill<TH_BERNOULLI, false>(call, problem);
    case TH_GEOMETRIC:
        return fill<TH_GEOMETRIC, true>(call, problem);
    case TH_UNIFORM:
        return fill_floating<TH_UNIFORM>(call, problem);
    case TH_NORMAL:
        return fill_floating<TH_NORMAL>(call, problem);
    case TH_LOG_NORMAL:
        return fill_floating<TH_LOG_NORMAL>(call, problem);
    case TH_EXPONENTIAL:
        return fill_floating<TH_EXPONENTIAL>(call, problem);
    default:
        return fill_floating<TH_CAUCHY>(call, problem);
    }
}

} // namespace
} // namespace thc

THStatus th_cuda_philox(th_call *call, const th_philox *problem)
{
    const int mark = call->scratch_count;
    TH_TRY(thc::fill_by_law(call, *problem));
    th_release_scratch(call, mark);
    return TH_OK;
}
