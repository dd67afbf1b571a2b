/* Elements as exact values, and comparisons of them. */
#include "support/typed.h"

/* Half goes by its definition here, not by the library's conversions. */
static value half_value(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                        : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                       : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static uint16_t half_bits(double v)
{
    const int sign = signbit(v) ? 0x8000 : 0;
    if (!(fabs(v) < 65520))
        return sign | (isnan(v) ? 0x7E00 : 0x7C00);
    const int exponent = fabs(v) < 0x1p-14 ? -14 : ilogb(v);
    return sign | ((exponent + 14) * 1024 + (int)rint(ldexp(fabs(v), 10 - exponent)));
}

static uint64_t wrapped(value v)
{
    if (fabsl(v) < 0x1p53)
        return (uint64_t)(int64_t)(double)v;
    const value rest = isfinite(v) ? fmodl(v, 0x1p64L) : 0;
    return rest < 0 ? 0 - (uint64_t)-rest : (uint64_t)rest;
}

void *store_value(th_type type, void *element, value v)
{
    const uint64_t bits = type == TH_Half ? half_bits((double)v) : th_is_floating(type) ? 0 : wrapped(v);
    if (type == TH_Float)
        *(float *)element = (float)v;
    else if (type == TH_Double)
        *(double *)element = (double)v;
    else
        memcpy(element, &bits, th_width(type)); /* little-endian */
    return element;
}

value load_value(th_type type, const void *element)
{
    switch (type) {
    case TH_Byte:
        return *(const uint8_t *)element;
    case TH_Char:
        return *(const int8_t *)element;
    case TH_Short:
        return *(const int16_t *)element;
    case TH_Int:
        return *(const int32_t *)element;
    case TH_Long:
        return *(const int64_t *)element;
    case TH_Half:
        return half_value(*(const uint16_t *)element);
    case TH_Float:
        return *(const float *)element;
    default:
        return *(const double *)element;
    }
}

value stored_as(th_type type, value v)
{
    int64_t element = 0;
    return load_value(type, store_value(type, &element, v));
}

value epsilon_of(th_type type)
{
    return type == TH_Half ? 0x1p-10 : type == TH_Float ? FLT_EPSILON : type == TH_Double ? DBL_EPSILON : 0;
}

value highest_of(th_type type)
{
    const value highest[] = {UINT8_MAX, INT8_MAX, INT16_MAX, INT32_MAX, INT64_MAX, 65504, FLT_MAX, DBL_MAX};
    return highest[type];
}

value lowest_of(th_type type)
{
    return type == TH_Byte ? 0 : -highest_of(type) - !th_is_floating(type);
}

static bool agrees(th_type type, value got, value want, tolerance allowed)
{
    if (got == want)
        return true;
    want = stored_as(type, want);
    if (!isfinite(got) || !isfinite(want))
        return got == want || (isnan(got) && isnan(want));
    return fabsl(got - want) <= allowed.ulps * epsilon_of(type) * fmaxl(fabsl(want), allowed.floor);
}

void assert_value(const char *file, int line, th_type type, value got, value want, tolerance allowed)
{
    if (!agrees(type, got, want, allowed))
        ck_abort_msg("%s:%d: got %.20Lg, expected %.20Lg (SEED=%lu)", file, line, got, want, test_seed());
}

void assert_values(const char *file, int line, kind k, const void *tensor, const value *want, int64_t count,
                   tolerance allowed)
{
    const shape s = shape_of(tensor);
    if (count_of(s) != count)
        ck_abort_msg("%s:%d: got size %s, expected %ld elements", file, line, _THSizeDesc(s.size, s.rank).str, count);
    const value *got = read_values(k, tensor);
    for (int64_t i = 0; i < count; i++)
        if (!agrees(k.type, got[i], want[i], allowed))
            ck_abort_msg("%s:%d: element %ld of size %s is %.20Lg, expected %.20Lg (SEED=%lu)", file, line, i,
                         _THSizeDesc(s.size, s.rank).str, got[i], want[i], test_seed());
}

void assert_shape(const char *file, int line, const void *tensor, shape want)
{
    const shape got = shape_of(tensor);
    if (got.rank != want.rank || memcmp(got.size, want.size, got.rank * sizeof got.size[0]) != 0)
        ck_abort_msg("%s:%d: got size %s, expected %s", file, line, _THSizeDesc(got.size, got.rank).str,
                     _THSizeDesc(want.size, want.rank).str);
}
