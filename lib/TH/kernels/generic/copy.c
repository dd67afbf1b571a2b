/* Rows converted to this type from every type. */

#if IS_FLOATING
#define FROM_FLOATING(x) (number)(x)
#elif IS_TYPE(Long)
#define FROM_FLOATING(x) th_double_to_long(x)
#else
#define FROM_FLOATING(x) (number) _Generic(x, float : th_float_to_int, double : th_double_to_int)(x)
#endif

#if IS_FLOATING && !IS_NARROW
/* With AVX2, only Ints convert a vector at a time. Most Longs fit an Int. */
TH_INLINE void TYPED(from_likely_ints)(real *restrict out, const int64_t *restrict in, int64_t count)
{
    enum { BLOCK = 512 };
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t end = th_min(first + BLOCK, count);
        uint64_t offsets = 0;
        for (int64_t i = first; i < end; i++) {
            out[i] = (real)(int32_t)in[i];
            offsets |= (uint64_t)in[i] - (uint64_t)INT32_MIN;
        }
        if (offsets <= UINT32_MAX)
            continue;
        for (int64_t i = first; i < count; i++)
            out[i] = (real)in[i];
        return;
    }
}
#define FROM_LIKELY_INTS(out, in, count) TYPED(from_likely_ints)(out, (const int64_t *)(in), count)
#else
#define FROM_LIKELY_INTS(out, in, count) (void)0
#endif

#define CONVERT_ROW(Name, convert, to_step, from_step) \
    for (int64_t i = 0; i < count; i++)                \
    out[i * (to_step)] = STORE(convert(th_load_##Name(in[i * (from_step)])))

/* A stride that the compiler knows turns into shuffles. That pays for the 2 to 4 channels of an image's bytes. */
#define CONVERTER(Name, source, convert)                                                                             \
    TH_VECTORIZED static void TYPED(from_##Name)(void *to, int64_t to_stride, const void *from, int64_t from_stride, \
                                                 int64_t count)                                                      \
    {                                                                                                                \
        real *restrict out = to;                                                                                     \
        const source *restrict in = from;                                                                            \
        const bool channels = to_stride == 1 && TH_##Name == TH_Byte && (IS_TYPE(Byte) || IS_TYPE(Float));           \
        if (IS_NARROW ? TH_##Name != TH_Float : th_is_narrow(TH_##Name) && !IS_TYPE(Float))                          \
            through_float(TYPED(TH), to, to_stride, TH_##Name, from, from_stride, count);                            \
        else if (to_stride == 1 && from_stride == 1 && TYPE == TH_##Name && count >= WORTH_A_CALL)                   \
            memmove(out, in, count * sizeof *out);                                                                   \
        else if (to_stride == 1 && from_stride == 1 && IS_FLOATING && TH_##Name == TH_Long)                          \
            FROM_LIKELY_INTS(out, in, count);                                                                        \
        else if (to_stride == 1 && from_stride == 1)                                                                 \
            CONVERT_ROW(Name, convert, 1, 1);                                                                        \
        else if (channels && from_stride == 2)                                                                       \
            CONVERT_ROW(Name, convert, 1, 2);                                                                        \
        else if (channels && from_stride == 3)                                                                       \
            CONVERT_ROW(Name, convert, 1, 3);                                                                        \
        else if (channels && from_stride == 4)                                                                       \
            CONVERT_ROW(Name, convert, 1, 4);                                                                        \
        else                                                                                                         \
            _Pragma("GCC unroll 4") CONVERT_ROW(Name, convert, to_stride, from_stride);                              \
    }

#define CONVERTER_FROM(Name) \
    CONVERTER(Name, TH_ELEMENT_OF(Name), TH_BY_KIND(Name, (number), FROM_FLOATING, FROM_FLOATING))
TH_EACH_TYPE(CONVERTER_FROM)

#define ENTRY(Name) [TH_##Name] = TYPED(from_##Name),
static th_convert_row *const TYPED(converters)[] = {TH_EACH_TYPE(ENTRY)};

#undef FROM_FLOATING
#undef FROM_LIKELY_INTS
