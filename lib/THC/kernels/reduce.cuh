/* The kernel behind every reduction, for any layout.
 *
 * A slice is shared among some of a block's threads. If that makes too few blocks, slices are also cut into parts, and
 * a second launch of the same kernel merges those. */
#pragma once

#include "THC/kernels/reduce_plan.cuh"

namespace thc
{

/* N small elements as whole words, which a Pack would take apart as they arrive. */
template <typename T, int N>
struct Packed {
    Pack<uint32_t, N * sizeof(T) / 4> words;

    __device__ T operator[](int k) const
    {
        T element;
        memcpy(&element, reinterpret_cast<const char *>(words.at) + k * sizeof(T), sizeof(T));
        return element;
    }
};

/* Whether an item is too much work to unroll a batch of them. */
template <typename Item>
constexpr bool is_heavy = false;
template <typename T, int N>
constexpr bool is_heavy<Packed<T, N>> = N >= 8;

/* Whether a step is less work than the test of whether there is an element for it. */
template <typename Fold>
constexpr bool is_light = Fold::id == TH_FOLD_sum || Fold::id == TH_FOLD_range;

/* Moves the items down by one, which a loop that is not unrolled can do in registers. */
template <typename Item, int COUNT>
__device__ void push(Item (&queue)[COUNT], Item last)
{
#pragma unroll
    for (int i = 1; i < COUNT; i++)
        queue[i - 1] = queue[i];
    queue[COUNT - 1] = last;
}

/* Feeds `take` the items lane, lane + lanes, ... of every tile from `first` on, a tile being one batch of each lane. */
template <int BATCH, typename Item, typename Take>
__device__ void for_each_item(const Item *items, int64_t stride, int64_t count, int64_t first, int lanes, int parts,
                              Take take)
{
    const int64_t jump = int64_t(parts) * lanes * BATCH, gap = lanes * stride;
#pragma unroll 1
    for (int64_t i = first; i < count; i += jump) {
        const int left = int(th_min(count - i, INT32_MAX));
        const Item *at = items + i * stride;
        Item batch[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH && (k == 0 || k % 4 > 0 || k * lanes < left); k++, at += gap)
            batch[k] = k == 0 || k * lanes < left ? *at : Item();
        if constexpr (is_heavy<Item>) {
#pragma unroll 1
            for (int k = 0; k < BATCH && k * lanes < left; k++) {
                take(batch[0], i + k * lanes);
                push(batch, batch[BATCH - 1]);
            }
        } else {
#pragma unroll
            for (int k = 0; k < BATCH && (k == 0 || k % 4 > 0 || k * lanes < left); k++)
                if (k == 0 || k * lanes < left)
                    take(batch[k], i + k * lanes);
        }
    }
}

/* Folds one lane's share of a run, in order of index. */
template <typename Fold, typename T>
__device__ void fold_run(const ReducePlan &plan, Fold &fold, const T *run, int lane, int part, number_t<T> seed)
{
    const int lanes = 1 << plan.inner_bits;
    const auto p = number_t<T>(plan.statistic.p);
    const auto take = [&](T x, int64_t i) { fold.step(number_t<T>(x), i, seed, p); };
    if (!plan.packed) {
        constexpr int BATCH = reduce_batch(sizeof(T), false);
        int64_t first = part * lanes * BATCH + lane;
#pragma unroll 1
        for (; is_light<Fold> && first + (BATCH - 1) * lanes < plan.length; first += plan.inner_parts * lanes * BATCH) {
            const T *at = run + first * plan.stride;
            T batch[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++, at += lanes * plan.stride)
                batch[k] = *at;
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                take(batch[k], first + k * lanes);
        }
        for_each_item<BATCH>(run, plan.stride, plan.length, first, lanes, plan.inner_parts, take);
        return;
    }
    constexpr int N = Pack<T>::size, BATCH = reduce_batch(sizeof(T), true);
    const int head = int(-uintptr_t(run) % 16 / sizeof(T));
    const int64_t packs = uint64_t(plan.length - head) / N;
#pragma unroll 1
    for (int i = lane; i < head && part == 0; i += lanes)
        take(run[i], i);
    for_each_item<BATCH>(reinterpret_cast<const Packed<T, N> *>(run + head), 1, packs, part * lanes * BATCH + lane,
                         lanes, plan.inner_parts, [&](const Packed<T, N> &pack, int64_t i) {
#pragma unroll
                             for (int k = 0; k < N; k++)
                                 take(pack[k], head + i * N + k);
                         });
#pragma unroll 1
    for (int64_t i = head + packs * N + lane; i < plan.length && part == 0; i += lanes)
        take(run[i], i);
}

/* Leaves the merged fold in lane 0. */
template <typename Fold>
__device__ void merge_lanes(const ReducePlan &plan, Fold &fold, int lane)
{
    __shared__ Fold shared[FOLD_THREADS];
    const int end = 1 << (plan.lanes.shift + plan.lanes.bits);
    int distance = 1 << plan.lanes.shift;
#pragma unroll 1
    for (; distance < min(end, WARP); distance *= 2)
        fold.merge(shuffled(fold, threadIdx.x + distance));
    if (distance >= end)
        return;
    shared[threadIdx.x] = fold;
    __syncthreads();
#pragma unroll 1
    for (int other = distance; other < end && lane == 0; other += distance)
        fold.merge(shared[threadIdx.x + other]);
}

template <typename V>
__device__ th_scalar scalar_of(V value)
{
    th_scalar scalar;
    if constexpr (is_floating<V>)
        scalar.f = value;
    else
        scalar.i = value;
    return scalar;
}

/* V says which member of the scalar is set. */
template <typename V>
__device__ void store_scalar(char *data, int64_t offset, th_type type, th_scalar scalar)
{
    if constexpr (is_floating<V>) {
        if (type == TH_Float)
            reinterpret_cast<float *>(data)[offset] = float(scalar.f);
        else if (type == TH_Double)
            reinterpret_cast<double *>(data)[offset] = scalar.f;
        else if (type == TH_Half)
            reinterpret_cast<__half *>(data)[offset] = __half(float(scalar.f));
        else
            reinterpret_cast<__nv_bfloat16 *>(data)[offset] = __nv_bfloat16(float(scalar.f));
    } else {
        if (type == TH_Long)
            reinterpret_cast<int64_t *>(data)[offset] = scalar.i;
        else if (type == TH_Int)
            reinterpret_cast<int32_t *>(data)[offset] = int32_t(scalar.i);
        else if (type == TH_Short)
            reinterpret_cast<int16_t *>(data)[offset] = int16_t(scalar.i);
        else
            data[offset] = char(scalar.i);
    }
}

template <typename T, typename Fold>
__device__ void store_results(const ReducePlan &plan, const Fold &fold, int64_t slice)
{
    int64_t offset[TH_MAX_OPERANDS];
    plan.slices.at(slice, offset);
    const int64_t first = offset[TH_FIRST_RESULT], second = offset[TH_SECOND_RESULT];
    th_scalar a = scalar_of(fold.a), b = scalar_of(fold.b);
    th_conclude(&plan.statistic, Fold::id, is_floating<T>, plan.length * plan.run_count, &a, &b);
    if (plan.data[TH_FIRST_RESULT])
        store_scalar<T>(plan.data[TH_FIRST_RESULT], first, plan.result_type[0], a);
    if (Fold::has_two_results && plan.data[TH_SECOND_RESULT])
        store_scalar<decltype(fold.b)>(plan.data[TH_SECOND_RESULT], second, plan.result_type[1], b);
}

template <typename Fold, typename T>
__global__ void THC_LAUNCH_BOUNDS(FOLD_THREADS, REDUCE_BLOCKS) reduce(const __grid_constant__ ReducePlan plan)
{
    const int lane = plan.lanes.lane();
    const int64_t slice = (int64_t(blockIdx.z) * gridDim.x + blockIdx.x) * plan.lanes.slices() + plan.lanes.slice();
    Fold *partial = static_cast<Fold *>(plan.partial) + slice;

    Fold fold = {};
    int64_t offset[TH_MAX_OPERANDS];
    plan.slices.at(th_min(slice, plan.slice_count - 1), offset);
    await_turn();
    if (slice < plan.slice_count) {
        const auto seed = number_t<T>(reinterpret_cast<const T *>(plan.data[TH_SEED])[offset[TH_SEED]]);
        fold.start(seed);
        if (plan.merging) {
            for_each_item<4>(partial, plan.slice_count, plan.inner_parts * plan.run_parts, lane, plan.lanes.count(), 1,
                             [&](const Fold &other, int64_t) { fold.merge(other); });
        } else {
            const T *start = reinterpret_cast<const T *>(plan.data[TH_SLICE]) + offset[TH_SLICE];
            const int run_bits = plan.lanes.bits - plan.inner_bits;
            const int run_part = plan.run_parts > 1 ? blockIdx.y / plan.inner_parts : 0;
#pragma unroll 1
            for (int64_t run = (run_part << run_bits) + (lane >> plan.inner_bits); run < plan.run_count;
                 run += plan.run_parts << run_bits) {
                int64_t run_offset[1] = {0};
                if (run > 0)
                    plan.runs.at(run, run_offset);
                fold_run(plan, fold, start + run_offset[0], lane & ((1 << plan.inner_bits) - 1),
                         blockIdx.y - run_part * plan.inner_parts, seed);
            }
        }
    }
    merge_lanes(plan, fold, lane);
    if (lane > 0 || slice >= plan.slice_count)
        return;
    if (gridDim.y > 1) {
        partial[blockIdx.y * plan.slice_count] = fold;
        return;
    }

    store_results<T>(plan, fold, slice);
}

/* For slices so short that a thread needs several to keep enough loads in flight. */
template <typename Fold, typename T>
__global__ void __launch_bounds__(FOLD_THREADS) reduce_short(const __grid_constant__ ReducePlan plan)
{
    const int64_t first = int64_t(blockIdx.x) * FOLD_THREADS * SHORT_SLICES + threadIdx.x;
    int64_t offset[TH_MAX_OPERANDS];
    const T *at[SHORT_SLICES], *seed_at[SHORT_SLICES];
#pragma unroll 1
    for (int s = 0; s < SHORT_SLICES; s++) {
        plan.slices.at(th_min(first + s * FOLD_THREADS, plan.slice_count - 1), offset);
        push(at, reinterpret_cast<const T *>(plan.data[TH_SLICE]) + offset[TH_SLICE]);
        push(seed_at, reinterpret_cast<const T *>(plan.data[TH_SEED]) + offset[TH_SEED]);
    }
    await_turn();
    number_t<T> seeds[SHORT_SLICES];
    Fold folds[SHORT_SLICES] = {};
#pragma unroll
    for (int s = 0; s < SHORT_SLICES; s++)
        folds[s].start(seeds[s] = number_t<T>(*seed_at[s]));
#pragma unroll 1
    for (int run = 0; run < int(plan.run_count); run++) {
        int64_t place[1] = {0};
        if (run > 0)
            plan.runs.at(run, place);
#pragma unroll(is_light <Fold> ? 4 : 2)
        for (int i = 0; i < int(plan.length); i++, place[0] += plan.stride)
#pragma unroll
            for (int s = 0; s < SHORT_SLICES; s++)
                folds[s].step(number_t<T>(at[s][place[0]]), i, seeds[s], number_t<T>(plan.statistic.p));
    }

    const int64_t end = th_min(first + SHORT_SLICES * FOLD_THREADS, plan.slice_count);
#pragma unroll 1
    for (int64_t slice = first; slice < end; slice += FOLD_THREADS) {
        store_results<T>(plan, folds[0], slice);
        push(folds, Fold());
    }
}

/* For slices of one run of small elements, of which each COLUMNS are neighbours and aligned. A thread takes those
 * together, and the block then deals them out again, so that results are stored side by side. */
template <typename Fold, typename T>
__global__ void THC_LAUNCH_BOUNDS(FOLD_THREADS, REDUCE_BLOCKS) reduce_columns(const __grid_constant__ ReducePlan plan)
{
    using Item = Packed<T, COLUMNS>;
    __shared__ Fold shared[FOLD_THREADS][COLUMNS + 1];
    const int lane = plan.lanes.lane(), lanes = plan.lanes.count(), width = plan.lanes.slices();
    const int64_t first = int64_t(blockIdx.x) * width * COLUMNS, own = first + plan.lanes.slice() * COLUMNS;
    int64_t offset[TH_MAX_OPERANDS];
    plan.slices.at(th_min(own, plan.slice_count - COLUMNS), offset);
    const Item *items =
        reinterpret_cast<const Item *>(reinterpret_cast<const T *>(plan.data[TH_SLICE]) + offset[TH_SLICE]);
    await_turn();
    const Item seeds = *items;
    Fold folds[COLUMNS] = {};
#pragma unroll
    for (int k = 0; k < COLUMNS; k++)
        folds[k].start(number_t<T>(seeds[k]));
    for_each_item<PACKS_IN_BATCH>(items, plan.stride / COLUMNS, own < plan.slice_count ? plan.length : 0,
                                  blockIdx.y * lanes * PACKS_IN_BATCH + lane, lanes, plan.inner_parts,
                                  [&](const Item &item, int64_t i) {
#pragma unroll
                                      for (int k = 0; k < COLUMNS; k++)
                                          folds[k].step(number_t<T>(item[k]), i, 0, 0);
                                  });
#pragma unroll
    for (int k = 0; k < COLUMNS; k++)
        shared[threadIdx.x][k] = folds[k];
    __syncthreads();

    const int count = int(th_min(width * COLUMNS, plan.slice_count - first));
#pragma unroll 1
    for (int column = threadIdx.x; column < count; column += FOLD_THREADS) {
        Fold fold = shared[column / COLUMNS][column % COLUMNS];
#pragma unroll 1
        for (int thread = column / COLUMNS + width; thread < FOLD_THREADS; thread += width)
            fold.merge(shared[thread][column % COLUMNS]);
        if (gridDim.y > 1) {
            static_cast<Fold *>(plan.partial)[blockIdx.y * plan.slice_count + first + column] = fold;
            continue;
        }
        store_results<T>(plan, fold, first + column);
    }
}

/* Only the usual folds, which need no seed to take a step, have reduce_columns. */
template <typename Fold, typename T>
ReduceKernels kernels_for()
{
    ReduceKernels kernels = {reduce<Fold, T>, reduce_short<Fold, T>, nullptr, sizeof(Fold)};
    if constexpr ((is_narrow<T> || std::is_same_v<T, uint8_t>)&&(Fold::id == TH_FOLD_sum || Fold::id == TH_FOLD_range ||
                                                                 Fold::id == TH_FOLD_argmax))
        kernels.for_columns = reduce_columns<Fold, T>;
    return kernels;
}

} // namespace thc
