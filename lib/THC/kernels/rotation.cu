/* Rotary embedding. A thread turns N neighbouring pairs, which are two packs of its row. */
#include "THC/kernels/common.cuh"
#include "core/ops/rotation.h"

namespace thc
{
namespace
{

constexpr int ROTATION_THREADS = 256;

struct Rotation {
    Offsets<TH_MAX_OPERANDS> rows;
    char *data[TH_MAX_OPERANDS];
    int64_t step[TH_MAX_OPERANDS]; /* between packs */
    int64_t packs, count;          /* of pairs: in a row, and in all */
    Divider by_packs;
    bool interleaved, backward;
};

template <typename T, int N>
__global__ void __launch_bounds__(ROTATION_THREADS) rotate(const __grid_constant__ Rotation r)
{
    await_turn();
    using Number = number_t<T>;
    for (int64_t item = blockIdx.x * int64_t(ROTATION_THREADS) + threadIdx.x; item < r.count;
         item += gridDim.x * int64_t(ROTATION_THREADS)) {
        const int64_t row = r.count <= INT32_MAX ? r.by_packs.quotient(uint32_t(item)) : item / r.packs;
        const int64_t pack = item - row * r.packs;
        const int64_t first = r.interleaved ? 2 * pack : pack, second = first + (r.interleaved ? 1 : r.packs);
        int64_t offset[TH_MAX_OPERANDS];
        r.rows.at(row, offset);
        const auto elements = [&](int k, int64_t i) {
            return reinterpret_cast<Pack<T, N> *>(reinterpret_cast<T *>(r.data[k]) + offset[k] + i * r.step[k]);
        };
        const auto table = [&](int k) {
            return *reinterpret_cast<Pack<Number, N> *>(reinterpret_cast<Number *>(r.data[k]) + offset[k] +
                                                        pack * r.step[k]);
        };
        const Pack<T, N> in[] = {*elements(TH_UNTURNED, first), *elements(TH_UNTURNED, second)};
        const Pack<Number, N> cosines = table(TH_COSINES), sines = table(TH_SINES);
        Pack<T, N> out[2];
        /* a and b count through both packs. */
        const auto turn = [&](int i, int a, int b) {
            const Number x = Number(in[a / N].at[a % N]), y = Number(in[b / N].at[b % N]);
            const Number sine = r.backward ? -sines.at[i] : sines.at[i];
            out[a / N].at[a % N] = T(x * cosines.at[i] - y * sine);
            out[b / N].at[b % N] = T(y * cosines.at[i] + x * sine);
        };
        if (r.interleaved) {
#pragma unroll
            for (int i = 0; i < N; i++)
                turn(i, 2 * i, 2 * i + 1);
        } else {
#pragma unroll
            for (int i = 0; i < N; i++)
                turn(i, i, N + i);
        }
        *elements(TH_TURNED, first) = out[0];
        *elements(TH_TURNED, second) = out[1];
    }
}

bool turns_in_packs(const th_rotation &p, int pack)
{
    bool fits = p.pairs % pack == 0;
    for (int k = 0; k < TH_MAX_OPERANDS; k++) {
        fits &= p.step[k] == 1 && is_aligned(p.rows.data[k], 16);
        for (int d = 0; d < p.rows.rank; d++)
            fits &= p.rows.size[d] == 1 || p.rows.stride[d][k] * th_width(p.rows.type[k]) % 16 == 0;
    }
    return fits;
}

template <typename T, int N>
THStatus rotate_in_packs(th_call *call, const th_rotation &p)
{
    const int64_t packs = p.pairs / N, count = p.rows.count * packs;
    Rotation r = {Offsets<TH_MAX_OPERANDS>(p.rows),
                  {},
                  {},
                  packs,
                  count,
                  Divider(count <= INT32_MAX ? packs : 1),
                  p.interleaved,
                  p.backward};
    for (int k = 0; k < TH_MAX_OPERANDS; k++) {
        r.data[k] = p.rows.data[k];
        r.step[k] = N * p.step[k];
    }
    return launch(call, rotate<T, N>,
                  {unsigned(th_min(th_ceil_div(count, ROTATION_THREADS), INT32_MAX)), ROTATION_THREADS}, r);
}

} // namespace
} // namespace thc

THStatus th_cuda_rotation(th_call *call, const th_rotation *problem)
{
    return thc::with_floating_type(problem->rows.type[TH_TURNED], [&](auto zero) {
        using T = decltype(zero);
        constexpr int N = thc::Pack<T>::size;
        return thc::turns_in_packs(*problem, N) ? thc::rotate_in_packs<T, N>(call, *problem)
                                                : thc::rotate_in_packs<T, 1>(call, *problem);
    });
}
