/* Batcher's merge exchange makes the same comparisons whatever the keys, so it has no branches to mispredict. A key and
 * its position are packed into one word, which makes it stable. Words are laid out as positive doubles, since every
 * vector unit has their minimum and maximum. */
#include "TH/kernels/network.h"

#include "TH/kernels/keys.h"

enum { LANES = 8, RUN = 8, WORD_BITS = 61, COST = 16 };
#define WORD_EXPONENT (UINT64_C(1) << 62)

typedef union {
    uint64_t word[LANES];
    double ordered[LANES];
} row;

typedef struct {
    uint16_t low, high;
} comparison;

typedef struct {
    const th_ordering *slices;
    const struct th_pick *pick; /* or NULL, for a sort */
    int64_t count;              /* of results from each slice */
    int width, position_bits;
    th_key_code code;
    comparison *comparisons, *end;
    row *workspace;
} network;

/* LANES slices, of which the last may stand in for missing ones. */
typedef struct {
    char *address[LANES][TH_MAX_OPERANDS];
    row *elements, *words;
} batch;

static comparison *list_comparisons(comparison *next, int length)
{
    const int top = (1 << th_bit_length((uint64_t)length - 1)) / 2;
    for (int p = top; p > 0; p /= 2) {
        for (int q = 2 * top; q > p; q /= 2) {
            const int distance = q > top ? p : q - p, side = q > top ? 0 : p;
            for (int i = 0; i + distance < length; i++)
                if ((i & p) == side)
                    *next++ = (comparison){(uint16_t)i, (uint16_t)(i + distance)};
        }
    }
    return next;
}

TH_DEFINE_KEY(wide_key, uint64_t)

TH_INLINE uint64_t key_of(th_key_code code, int width, uint64_t element)
{
    return wide_key(code, element) & UINT64_MAX >> (64 - 8 * width);
}

static int64_t position_in(const network *n, uint64_t word)
{
    return (int64_t)(word & ((UINT64_C(1) << n->position_bits) - 1));
}

static uint64_t key_in(const network *n, const batch *b, int lane, uint64_t word)
{
    return key_of(n->code, n->width, b->elements[position_in(n, word)].word[lane]);
}

TH_INLINE uint64_t load_element(int width, const char *from)
{
    return width == 1   ? *(const uint8_t *)from
           : width == 2 ? *(const uint16_t *)from
           : width == 4 ? *(const uint32_t *)from
                        : *(const uint64_t *)from;
}

TH_INLINE void store_element(int width, char *to, uint64_t element)
{
    if (width == 1)
        *(uint8_t *)to = (uint8_t)element;
    else if (width == 2)
        *(uint16_t *)to = (uint16_t)element;
    else if (width == 4)
        *(uint32_t *)to = (uint32_t)element;
    else
        *(uint64_t *)to = element;
}

TH_INLINE void load_batch(int width, const network *n, const batch *b)
{
    const int64_t length = n->slices->length, step = n->slices->stride[TH_ORDER_INPUT] * width;
    const char *inputs[LANES];
    for (int lane = 0; lane < LANES; lane++)
        inputs[lane] = b->address[lane][TH_ORDER_INPUT];
    row *elements = b->elements;
    for (int64_t i = 0; i < length; i++)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            elements[i].word[lane] = load_element(width, inputs[lane] + i * step);
}

/* Returns whether it had to drop the ends of the keys. */
TH_INLINE bool pack_words(const network *n, const batch *b)
{
    const int64_t length = n->slices->length;
    const th_key_code code = n->code;
    const int width = n->width, position_bits = n->position_bits;
    const uint64_t *restrict elements = b->elements->word;
    uint64_t *restrict words = b->words->word, differing = 0;
    const uint64_t first = key_of(code, width, elements[0]);
    for (int64_t i = 0; i < length * LANES; i++) {
        words[i] = key_of(code, width, elements[i]);
        differing |= words[i] ^ first;
    }
    const int bits = th_bit_length(differing), dropped = THMax(0, bits + position_bits - WORD_BITS);
    const uint64_t shared = bits < 64 ? first >> bits << bits : 0;
    for (uint64_t i = 0; i < (uint64_t)length * LANES; i++)
        words[i] = WORD_EXPONENT | (words[i] ^ shared) >> dropped << position_bits | i / LANES;
    return dropped > 0;
}

TH_INLINE void exchange(double *low, double *high)
{
#pragma GCC unroll 2
    for (int half = 0; half < LANES; half += LANES / 2, low += LANES / 2, high += LANES / 2) {
#pragma omp simd
        for (int lane = 0; lane < LANES / 2; lane++) {
            const double a = low[lane], b = high[lane];
            low[lane] = a < b ? a : b;
            high[lane] = a > b ? a : b;
        }
    }
}

/* Orders by their whole keys the words that tie without the ends. */
static void break_ties(const network *n, const batch *b, int lane)
{
    row *words = b->words;
    for (int64_t i = 1; i < n->slices->length; i++) {
        const uint64_t word = words[i].word[lane], key = key_in(n, b, lane, word);
        int64_t place = i;
        for (; place > 0 && key_in(n, b, lane, words[place - 1].word[lane]) > key; place--)
            words[place].word[lane] = words[place - 1].word[lane];
        words[place].word[lane] = word;
    }
}

TH_VECTORIZED static void sort_batch(const network *n, const batch *b)
{
    const bool inexact = pack_words(n, b);
    row *words = b->words, ties = {{0}};
    for (const comparison *c = n->comparisons, *end = n->end; c < end; c++)
        exchange(words[c->low].ordered, words[c->high].ordered);
    for (int64_t i = 1; inexact && i < n->slices->length; i++)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            ties.word[lane] |= (words[i].word[lane] ^ words[i - 1].word[lane]) >> n->position_bits == 0;
    for (int lane = 0; inexact && lane < LANES; lane++)
        if (ties.word[lane])
            break_ties(n, b, lane);
}

/* Moves the picked word to the front. */
static void pick_word(const network *n, const batch *b, int lane)
{
    const int64_t length = n->slices->length;
    row *words = b->words;
    int64_t numbers = length;
    while (numbers > 0 && th_is_nan_key(n->code, key_in(n, b, lane, words[numbers - 1].word[lane])))
        numbers--;
    int64_t rank = th_picked_rank(n->pick->rule, n->pick->rank, length, length - numbers);
    const uint64_t key = key_in(n, b, lane, words[rank].word[lane]);
    while (rank > 0 && key_in(n, b, lane, words[rank - 1].word[lane]) == key)
        rank--;
    words[0].word[lane] = words[rank].word[lane];
}

/* A few results of each slice in turn suit the cache whichever way the slices lie. */
TH_INLINE void write_batch(int width, const network *n, const batch *b, int lanes)
{
    const int64_t value_step = n->slices->stride[TH_ORDER_VALUES] * width, count = n->count;
    const int64_t index_step = n->slices->stride[TH_ORDER_INDICES], base = n->slices->index_base;
    const int64_t mask = position_in(n, UINT64_MAX);
    const row *words = b->words, *elements = b->elements;
    for (int64_t first = 0; first < count; first += RUN) {
        for (int lane = 0; lane < lanes; lane++) {
            char *values = b->address[lane][TH_ORDER_VALUES];
            int64_t *indices = (int64_t *)b->address[lane][TH_ORDER_INDICES];
            for (int64_t i = first; i < th_min(count, first + RUN); i++) {
                const int64_t position = (int64_t)words[i].word[lane] & mask;
                store_element(width, values + i * value_step, elements[position].word[lane]);
                indices[i * index_step] = position + base;
            }
        }
    }
}

TH_INLINE void run_batch(int width, const network *n, const batch *b, int lanes)
{
    load_batch(width, n, b);
    sort_batch(n, b);
    for (int lane = 0; n->pick && lane < lanes; lane++)
        pick_word(n, b, lane);
    write_batch(width, n, b, lanes);
}

static void run_batches(const void *context, int64_t first, int64_t end, int thread)
{
    const network *n = context;
    const th_loop *loop = &n->slices->loop;
    batch b = {.elements = n->workspace + 2L * thread * n->slices->length};
    b.words = b.elements + n->slices->length;
    char *next[TH_MAX_OPERANDS] = {0};
    int64_t steps[TH_ORDER_OPERANDS], left_in_line = 0;
    for (int k = 0; k < TH_ORDER_OPERANDS; k++)
        steps[k] = loop->stride[0][k] * th_width(loop->type[k]);

    for (int64_t slice = first * LANES; slice < end * LANES; slice += LANES) {
        const int lanes = (int)th_min(LANES, loop->count - slice);
        for (int lane = 0; lane < LANES; lane++) {
            if (lane < lanes && left_in_line-- == 0) {
                th_loop_addresses(loop, slice + lane, next);
                left_in_line = loop->size[0] - 1 - (slice + lane) % loop->size[0];
            } else if (lane < lanes) {
                for (int k = 0; k < TH_ORDER_OPERANDS; k++)
                    next[k] += steps[k];
            }
            for (int k = 0; k < TH_ORDER_OPERANDS; k++)
                b.address[lane][k] = next[k];
        }
        if (n->width == 1)
            run_batch(1, n, &b, lanes);
        else if (n->width == 2)
            run_batch(2, n, &b, lanes);
        else if (n->width == 4)
            run_batch(4, n, &b, lanes);
        else
            run_batch(8, n, &b, lanes);
    }
}

static THStatus run_network(th_call *call, const th_ordering *slices, const struct th_pick *pick, int64_t count)
{
    const th_type type = slices->loop.type[TH_ORDER_INPUT];
    const int64_t length = slices->length, batches = th_ceil_div(slices->loop.count, LANES);
    const int bits = th_bit_length((uint64_t)length - 1), threads = th_thread_count(batches, length * LANES * COST);
    network n = {slices, pick, count, (int)th_width(type), bits, th_key_code_of(type, slices->descending), 0, 0, 0};
    char *memory = NULL;
    TH_TRY(th_host_scratch(call, 2 * length * threads + 1, sizeof(row), &memory));
    n.workspace = (row *)(memory + -(uintptr_t)memory % sizeof(row));
    /* Each round compares at most half the elements. */
    TH_TRY(th_host_scratch(call, length * bits * (bits + 1) / 4 + 1, sizeof *n.comparisons, &n.comparisons));
    n.end = list_comparisons(n.comparisons, (int)length);
    th_run_ranges(batches, threads, threads, run_batches, &n);
    return TH_OK;
}

bool th_suits_network(const th_ordering *slices, int64_t longest)
{
    const int64_t count = slices->loop.count;
    return slices->length <= th_min(longest, TH_LONGEST_NETWORK) &&
           count / LANES >= th_min(th_thread_count(count, slices->length * COST), LANES);
}

THStatus th_network_sort(th_call *call, const th_ordering *slices, int64_t count)
{
    /* The results have more bytes than the input, so they set the order, unless they are few or lie in long runs. */
    const bool are_few = count * (int64_t)sizeof(int64_t) < slices->length;
    const bool follows_results = !are_few && (slices->stride[TH_ORDER_INDICES] != 1 || slices->length < 4L * RUN);
    th_ordering turned = *slices;
    th_loop *loop = &turned.loop;
    for (int d = 1; d < loop->rank && follows_results; d++)
        for (int e = d; e > 0 && loop->stride[e][TH_ORDER_INDICES] < loop->stride[e - 1][TH_ORDER_INDICES]; e--)
            th_swap_loop_dims(loop, e - 1, e);
    return run_network(call, &turned, NULL, count);
}

THStatus th_network_pick(th_call *call, const struct th_pick *pick)
{
    return run_network(call, &pick->slices, pick, 1);
}
