/* The kernel of a chain, which NVRTC compiles at run time. THC/libraries/chain_source.c defines for it:
 *
 *     Index               the type of steps and offsets
 *     THREADS             of a block
 *     RANK, VIEWS         how many dimensions the loop has, and how many tensors
 *     PACK, PACKS         a thread takes PACKS steps, each of PACK elements along the first dimension
 *     TYPES(X)            X(Name) for each type that a formula computes in, whose arithmetic it has included
 *     INPUTS(X)           X(value, Type, spacing); input k is view k and value k
 *     LINKS(X)            X(value, formula, Type, Computed, type of y, type of the value, x, y, z)
 *     RESULTS(X)          X(view, Type, spacing, value)
 */
#include "core/base/half.h"
#include "core/formulas/convert.h"

/* Elements, and values between them and the formulas. A narrow value is a float that its type holds exactly. */

#define __half uint16_t
#define __nv_bfloat16 uint16_t

template <th_type T>
struct Traits;
#define TRAITS(Name)                                                   \
    template <>                                                        \
    struct Traits<TH_##Name> {                                         \
        using Element = TH_KERNEL_ELEMENT_OF(Name);                    \
        using Number = TH_KERNEL_ELEMENT_OF(TH_COMPUTED_OF(Name));     \
        static constexpr bool is_floating = TH_IS_FLOATING(Name) != 0; \
    };
TH_EACH_TYPE(TRAITS)

template <th_type T>
struct Value {
    typename Traits<T>::Number number;
};

template <th_type T>
Value<T> value_of(typename Traits<T>::Element element)
{
    if constexpr (T == TH_Half) {
        float number;
        asm("cvt.f32.f16 %0, %1;" : "=f"(number) : "h"(element));
        return {number};
    } else if constexpr (T == TH_BFloat16) {
        return {__uint_as_float(uint32_t(element) << 16)};
    } else {
        return {element};
    }
}

template <th_type T>
typename Traits<T>::Element element_of(Value<T> value)
{
    if constexpr (T == TH_Half) {
        uint16_t element;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(element) : "f"(value.number));
        return element;
    } else if constexpr (T == TH_BFloat16) {
        return uint16_t(__float_as_uint(value.number) >> 16);
    } else {
        return value.number;
    }
}

template <th_type T>
Value<T> rounded(typename Traits<T>::Number number)
{
    if constexpr (T == TH_Half) {
        return value_of<T>(element_of(Value<T>{number}));
    } else if constexpr (T == TH_BFloat16) {
#if __CUDA_ARCH__ >= 800
        uint32_t pair; /* whose lower half is 0, so it is the float */
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(number), "f"(0.0F));
        return {__uint_as_float(pair)};
#else
        return value_of<T>(th_float_to_bfloat16(number));
#endif
    } else {
        return {number};
    }
}

/* With the meaning of a copy. */
template <th_type To, th_type From>
Value<To> converted(Value<From> value)
{
    using Number = typename Traits<To>::Number;
    if constexpr (To == From)
        return value;
    else if constexpr (Traits<To>::is_floating || !Traits<From>::is_floating)
        return rounded<To>(Number(value.number));
    else if constexpr (To == TH_Long)
        return {th_double_to_long(value.number)};
    else if constexpr (From == TH_Double)
        return {Number(th_double_to_int(value.number))};
    else
        return {Number(th_float_to_int(value.number))};
}

/* The formula of a link that only converts. */
#define COPY(Name)                                                     \
    template <typename Number>                                         \
    Number th_copy_##Name(Number x, Number, Number, th_scalars_##Name) \
    {                                                                  \
        return x;                                                      \
    }
TYPES(COPY)

/* The parameters, as thc_chain_launch has them. */

struct Dimension {
    int64_t size, multiplier, shift; /* the last two divide a 32-bit step by the first */
    int64_t stride[VIEWS];
};

struct Loop {
    char *data[VIEWS];
    int64_t count;
    int64_t spacing[VIEWS]; /* between the elements of a pack */
    Dimension dim[RANK];
};

#define DECLARE_SCALARS(value, formula, Type, Computed, ...) \
    union {                                                  \
        th_scalars_##Computed of_##value;                    \
        int64_t room_##value[4];                             \
    };
struct Scalars {
    LINKS(DECLARE_SCALARS)
};

struct Offsets {
    Index of[VIEWS];

    __forceinline__ void find(const Loop &loop, Index step)
    {
#pragma unroll
        for (int d = 0; d < RANK; d++) {
            const Dimension &dim = loop.dim[d];
            const Index outer = d == RANK - 1        ? 0
                                : sizeof(Index) == 8 ? step / Index(dim.size)
                                                     : (__umulhi(step, dim.multiplier) + step) >> int(dim.shift);
#pragma unroll
            for (int k = 0; k < VIEWS; k++)
                of[k] = (d > 0 ? of[k] : 0) + (step - outer * Index(dim.size)) * Index(dim.stride[k]);
            step = outer;
        }
    }
};

/* How the elements of a pack lie. */
enum Spacing { ADJACENT, SAME, APART };

template <th_type T>
struct alignas(sizeof(typename Traits<T>::Element) * PACK < 16 ? sizeof(typename Traits<T>::Element) * PACK : 16) Pack {
    using Element = typename Traits<T>::Element;
    Element at[PACK];

    template <Spacing spacing>
    __forceinline__ void load(const Loop &loop, const Offsets &offsets, int view)
    {
        const Element *first = reinterpret_cast<const Element *>(loop.data[view]) + offsets.of[view];
        if constexpr (spacing == ADJACENT) {
            *this = *reinterpret_cast<const Pack *>(first);
        } else {
#pragma unroll
            for (int i = 0; i < PACK; i++)
                at[i] = spacing == SAME ? *first : first[i * Index(loop.spacing[view])];
        }
    }

    template <Spacing spacing>
    __forceinline__ void store(const Loop &loop, const Offsets &offsets, int view) const
    {
        Element *first = reinterpret_cast<Element *>(loop.data[view]) + offsets.of[view];
        if constexpr (spacing == ADJACENT) {
            *reinterpret_cast<Pack *>(first) = *this;
        } else {
#pragma unroll
            for (int i = 0; i < PACK; i++)
                first[i * Index(loop.spacing[view])] = at[i];
        }
    }
};

/* As in common.cuh. */
__forceinline__ void await_turn()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#define DECLARE_INPUT(k, Type, spacing) Pack<TH_##Type> in_##k[PACKS];
#define LOAD(k, Type, spacing) in_##k[n].load<spacing>(loop, offsets[n], k);
#define READ(k, Type, spacing) const auto v##k = value_of<TH_##Type>(in_##k[n].at[i]);
#define COMPUTE(value, formula, Type, Computed, Y, Out, x, y, z)                                                       \
    const auto v##value =                                                                                              \
        rounded<TH_##Out>(th_##formula##_##Computed(converted<TH_##Type>(v##x).number, converted<TH_##Y>(v##y).number, \
                                                    converted<TH_##Type>(v##z).number, scalars.of_##value));
#define DECLARE_RESULT(k, Type, spacing, value) Pack<TH_##Type> out_##k;
#define WRITE(k, Type, spacing, value) out_##k.at[i] = element_of(converted<TH_##Type>(v##value));
#define STORE(k, Type, spacing, value) out_##k.store<spacing>(loop, offsets[n], k);

extern "C" __global__ void __launch_bounds__(THREADS)
    chain(const __grid_constant__ Loop loop, const __grid_constant__ Scalars scalars)
{
    const Index first = Index(blockIdx.x) * (THREADS * PACKS) + threadIdx.x, count = Index(loop.count);
    Offsets offsets[PACKS];
#pragma unroll
    for (int n = 0; n < PACKS; n++) /* past the end it loads the last again, so that no branch parts the loads */
        offsets[n].find(loop, first + n * THREADS < count ? first + n * THREADS : count - 1);
    await_turn();
    INPUTS(DECLARE_INPUT)
#pragma unroll
    for (int n = 0; n < PACKS; n++) {
        INPUTS(LOAD)
    }
#pragma unroll
    for (int n = 0; n < PACKS; n++) {
        if (first + n * THREADS >= count)
            return;
        RESULTS(DECLARE_RESULT)
#pragma unroll
        for (int i = 0; i < PACK; i++) {
            INPUTS(READ)
            LINKS(COMPUTE)
            RESULTS(WRITE)
        }
        RESULTS(STORE)
    }
}
