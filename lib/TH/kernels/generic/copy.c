/* Rows converted to this type from each of the eight. */

#if IS_FLOATING
#define FROM_FLOAT(x) (number)(x)
#define FROM_DOUBLE(x) (number)(x)
#elif IS_TYPE(Long)
#define FROM_FLOAT(x) th_double_to_long(x)
#define FROM_DOUBLE(x) th_double_to_long(x)
#else
#define FROM_FLOAT(x) (number) th_float_to_int(x)
#define FROM_DOUBLE(x) (number) th_double_to_int(x)
#endif

#define CONVERTER(Name, source, convert)                                                                             \
    TH_VECTORIZED static void TYPED(from_##Name)(void *to, int64_t to_stride, const void *from, int64_t from_stride, \
                                                 int64_t count)                                                      \
    {                                                                                                                \
        real *restrict out = to;                                                                                     \
        const source *restrict in = from;                                                                            \
        if (to_stride == 1 && from_stride == 1) {                                                                    \
            for (int64_t i = 0; i < count; i++)                                                                      \
                out[i] = STORE(convert(th_load_##Name(in[i])));                                                      \
        } else {                                                                                                     \
            for (int64_t i = 0; i < count; i++)                                                                      \
                out[i * to_stride] = STORE(convert(th_load_##Name(in[i * from_stride])));                            \
        }                                                                                                            \
    }

CONVERTER(Byte, uint8_t, (number))
CONVERTER(Char, int8_t, (number))
CONVERTER(Short, int16_t, (number))
CONVERTER(Int, int32_t, (number))
CONVERTER(Long, int64_t, (number))
CONVERTER(Half, THHalf, FROM_FLOAT)
CONVERTER(Float, float, FROM_FLOAT)
CONVERTER(Double, double, FROM_DOUBLE)

#define ENTRY(Name) TYPED(from_##Name),
static th_convert_row *const TYPED(converters)[] = {TH_EACH_TYPE(ENTRY)};

#undef FROM_FLOAT
#undef FROM_DOUBLE
