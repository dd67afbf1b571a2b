/* Two loops for each row of folds.def. Both keep their folds side by side in arrays, so that they vectorise without
 * reordering any sum: `columns` has a fold for each slice, and `row` deals one slice out to LANES folds. */

#define wide accreal
#define LANES ((int)(sizeof(real) < 4 ? 64 / sizeof(real) : 16))

/* An index within a leaf counts from 1, since 0 is the seed's. */
#define position int32_t
// clang-format off
#define FOLD(name, types, A, B, start, step, merge)                                                                    \
    TH_IF_##types(                                                                                                     \
        TH_INLINE void TYPED(start_##name)(A *as, B *bs, number x TH_UNUSED) {                                         \
            A a = 0;                                                                                                   \
            B b = 0;                                                                                                   \
            start;                                                                                                     \
            *as = a, *bs = b;                                                                                          \
        }                                                                                                              \
        TH_INLINE void TYPED(steps_##name)(A *restrict as, B *restrict bs, int width, const real *xs, int64_t across,  \
                                           int depth, int64_t along, position first, const real *seeds,                \
                                           int64_t seed_stride, number p TH_UNUSED) {                                  \
            _Pragma("omp simd") for (int j = 0; j < width; j++) {                                                      \
                const number seed TH_UNUSED = seeds[j * seed_stride];                                                  \
                A a = as[j];                                                                                           \
                B b = bs[j];                                                                                           \
                _Pragma("GCC unroll 4") for (int k = 0; k < depth; k++) {                                              \
                    const number x = xs[j * across + k * along];                                                       \
                    const position i TH_UNUSED = first + k;                                                            \
                    step;                                                                                              \
                }                                                                                                      \
                as[j] = a;                                                                                             \
                if (!IS_NONE(b))                                                                                       \
                    bs[j] = b;                                                                                         \
            }                                                                                                          \
        }                                                                                                              \
        TH_VECTORIZED static void TYPED(columns_##name)(const leaf *l, th_scalar *first, th_scalar *second) {          \
            const real *x = (const real *)l->data;                                                                     \
            const int width = l->width;                                                                                \
            const number p = (number)l->p;                                                                             \
            real seeds[MAX_WIDTH];                                                                                     \
            A as[MAX_WIDTH];                                                                                           \
            B bs[MAX_WIDTH];                                                                                           \
            for (int j = 0; j < width; j++) {                                                                          \
                seeds[j] = ((const real *)l->seeds)[j * l->seed_stride];                                               \
                TYPED(start_##name)(&as[j], &bs[j], seeds[j]);                                                         \
            }                                                                                                          \
            int i = 0;                                                                                                 \
            for (; l->across == 1 && i + 4 <= l->length; i += 4)                                                       \
                TYPED(steps_##name)(as, bs, width, x + i * l->along, 1, 4, l->along, i + 1, seeds, 1, p);              \
            for (; i < l->length; i++)                                                                                 \
                TYPED(steps_##name)(as, bs, width, x + i * l->along, l->across, 1, 0, i + 1, seeds, 1, p);             \
            for (int j = 0; j < width; j++) {                                                                          \
                PUT(first[j], as[j]);                                                                                  \
                if (!IS_NONE(bs[j]))                                                                                   \
                    PUT(second[j], bs[j]);                                                                             \
            }                                                                                                          \
        }                                                                                                              \
        TH_VECTORIZED static void TYPED(row_##name)(const leaf *l, th_scalar *first, th_scalar *second) {              \
            const real *x = (const real *)l->data;                                                                     \
            const real seed = *(const real *)l->seeds;                                                                 \
            const number p = (number)l->p;                                                                             \
            A as[LANES];                                                                                               \
            B bs[LANES];                                                                                               \
            for (int j = 0; j < LANES; j++)                                                                            \
                TYPED(start_##name)(&as[j], &bs[j], seed);                                                             \
            int i = 0;                                                                                                 \
            for (; l->along == 1 && i + LANES <= l->length; i += LANES) {                                              \
                __builtin_prefetch((const char *)(x + i) + PREFETCH_BYTES);                                            \
                TYPED(steps_##name)(as, bs, LANES, x + i, 1, 1, 0, i + 1, &seed, 0, p);                                \
            }                                                                                                          \
            for (; i < l->length; i += LANES)                                                                          \
                TYPED(steps_##name)(as, bs, THMin(LANES, l->length - i), x + i * l->along, l->along, 1, 0, i + 1,      \
                                    &seed, 0, p);                                                                      \
            for (int j = 0; j < LANES && gives_index(TH_FOLD_##name); j++)                                             \
                bs[j] += bs[j] ? j : 0;                                                                                \
            _Pragma("GCC unroll 6") for (int half = LANES / 2; half > 0; half /= 2) {                                  \
                _Pragma("omp simd") for (int j = 0; j < half; j++) {                                                   \
                    A a = as[j], c = as[j + half];                                                                     \
                    B b = bs[j], d TH_UNUSED = bs[j + half];                                                           \
                    merge;                                                                                             \
                    as[j] = a, bs[j] = b;                                                                              \
                }                                                                                                      \
            }                                                                                                          \
            PUT(*first, as[0]);                                                                                        \
            PUT(*second, bs[0]);                                                                                       \
        })
#include "core/folds.def"
#undef FOLD
#undef position

#define position int64_t
#define FOLD(name, types, A, B, start, step, merge)                                                                    \
    TH_IF_##types(                                                                                                     \
        static void TYPED(merge_##name)(int width, th_scalar *as, th_scalar *bs, const th_scalar *cs,                  \
                                        const th_scalar *ds) {                                                         \
            for (int j = 0; j < width; j++) {                                                                          \
                A a = GET(A, as[j]), c = GET(A, cs[j]);                                                                \
                B b = GET(B, bs[j]), d TH_UNUSED = GET(B, ds[j]);                                                      \
                merge;                                                                                                 \
                PUT(as[j], a);                                                                                         \
                PUT(bs[j], b);                                                                                         \
            }                                                                                                          \
        })
// clang-format on
#include "core/folds.def"
#undef FOLD

static const fold_loops TYPED(loops)[TH_FOLD_COUNT] = {
#define FOLD(name, types, A, B, ...)                                                                 \
    TH_IF_##types([TH_FOLD_##name] = {TYPED(columns_##name), TYPED(row_##name), TYPED(merge_##name), \
                                      IS_FLOAT((B)0) ? TH_Double : TH_Long}, )
#include "core/folds.def"
#undef FOLD
};
#undef position
