/* A block's tile of a matrix product, summed in registers from slabs of both factors in shared memory.
 *
 * A slab has a line for each row of the tile and then for each column, of 8 chunks of 16 bytes along the depth. */
#pragma once

#include "THC/kernels/cluster.cuh"

namespace thc::tiles
{

constexpr int THREADS = 128, LINE = 8;
using Chunk = uint4;

/* Chunks are shuffled, so that those of 8 lines at one depth lie in different banks. */
__device__ inline int place_of(int line, int chunk)
{
    return line * LINE + (chunk ^ line % LINE);
}

/* On the tensor cores. Each warp has a quarter of the tile. */
template <typename T, int ROWS, int COLUMNS>
struct Sums {
    float at[ROWS / 32][COLUMNS / 16][4] = {};

    static __device__ unsigned lane() { return threadIdx.x % WARP; }
    static __device__ unsigned top() { return threadIdx.x / WARP % 2 * (ROWS / 2); }
    static __device__ unsigned left() { return threadIdx.x / WARP / 2 * (COLUMNS / 2); }

    static __device__ void load(uint32_t (&to)[4], const Chunk *from)
    {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(from))
                     : "memory");
    }

    static __device__ void multiply(float (&c)[4], const uint32_t (&a)[4], const uint32_t *b)
    {
#define THC_MMA(type)                                                                                      \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, " \
        "{%8, %9}, {%0, %1, %2, %3};"                                                                      \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
        if constexpr (std::is_same_v<T, __half>)
            THC_MMA("f16");
        else
            THC_MMA("bf16");
#undef THC_MMA
    }

    /* The chunks past the depth are zeros. */
    __device__ void add(const Chunk *slab, int /* chunks */)
    {
#pragma unroll
        for (int chunk = 0; chunk < LINE; chunk += 2) {
            uint32_t a[ROWS / 32][4], b[COLUMNS / 32][4];
#pragma unroll
            for (int i = 0; i < ROWS / 32; i++)
                load(a[i], slab + 16 * i * LINE + place_of(top() + lane() % 16, chunk + lane() / 16));
#pragma unroll
            for (int j = 0; j < COLUMNS / 32; j++)
                load(b[j], slab + (ROWS + 16 * j) * LINE +
                               place_of(left() + lane() / 16 * 8 + lane() % 8, chunk + lane() / 8 % 2));
#pragma unroll
            for (int i = 0; i < ROWS / 32; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS / 16; j++)
                    multiply(at[i][j], a[i], b[j / 2] + j % 2 * 2);
        }
    }

    __device__ void store(float *tile, int pitch) const
    {
        tile += (top() + lane() / 4) * pitch + left() + lane() % 4 * 2;
#pragma unroll
        for (int i = 0; i < ROWS / 16; i++)
#pragma unroll
            for (int j = 0; j < COLUMNS / 16; j++)
                *reinterpret_cast<float2 *>(tile + 8 * i * pitch + 8 * j) = {at[i / 2][j][i % 2 * 2],
                                                                             at[i / 2][j][i % 2 * 2 + 1]};
    }
};

/* A thread has every 16th row and every 8th column. */
template <int ROWS, int COLUMNS>
struct Sums<float, ROWS, COLUMNS> {
    float at[ROWS / 16][COLUMNS / 8] = {};

    __device__ void add(const Chunk *slab, int chunks)
    {
        const float4 *lines = reinterpret_cast<const float4 *>(slab);
#pragma unroll 2
        for (int chunk = 0; chunk < chunks; chunk++) {
            float4 a[ROWS / 16];
#pragma unroll
            for (int i = 0; i < ROWS / 16; i++)
                a[i] = lines[16 * i * LINE + place_of(threadIdx.x % 16, chunk)];
#pragma unroll
            for (int j = 0; j < COLUMNS / 8; j++) {
                const float4 b = lines[(ROWS + 8 * j) * LINE + place_of(threadIdx.x / 16, chunk)];
#pragma unroll
                for (int i = 0; i < ROWS / 16; i++)
                    at[i][j] = fmaf(a[i].w, b.w, fmaf(a[i].z, b.z, fmaf(a[i].y, b.y, fmaf(a[i].x, b.x, at[i][j]))));
            }
        }
    }

    __device__ void store(float *tile, int pitch) const
    {
#pragma unroll
        for (int i = 0; i < ROWS / 16; i++)
#pragma unroll
            for (int j = 0; j < COLUMNS / 8; j++)
                tile[(threadIdx.x % 16 + 16 * i) * pitch + threadIdx.x / 16 + 8 * j] = at[i][j];
    }
};

} // namespace thc::tiles
