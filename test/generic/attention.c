#if IS_FLOATING

#ifndef ATTENTION_CASE
#define ATTENTION_CASE

typedef enum { NO_MASK, BIAS, BYTE_MASK, BIAS_AND_MASK } masking;

typedef struct {
    int64_t batch, heads, key_heads, queries, keys, size, value_size;
    THCausality causality;
    masking masks;
    int mask_dims; /* a bit for each dimension in which the masks do not broadcast */
    bool forward_only;
    bool packed; /* heads interleave, in rows with room to spare; else the layouts are `in` and `out` */
    layout in, out;
    double dropout;
    double sharpness; /* is added to the scale */
} attention_case;

/* Dense doubles. `kept` has dropout's factor for each score, or is NULL. */
typedef struct {
    double scale;
    const double *query, *key, *value, *bias, *mask, *kept, *slope;
    double *output, *log_sum, *of_query, *of_key, *of_value, *of_bias;
} attention_numbers;

static shape mask_shape(const attention_case *c)
{
    shape s = SHAPE(c->batch, c->heads, c->queries, c->keys);
    for (int d = 0; d < 4; d++)
        s.size[d] = c->mask_dims >> d & 1 ? s.size[d] : 1;
    return s;
}

static double inner(const double *x, const double *y, int64_t count)
{
    double sum = 0;
    for (int64_t e = 0; e < count; e++)
        sum += x[e] * y[e];
    return sum;
}

static void add_times(double *sum, double factor, const double *x, int64_t count)
{
    for (int64_t e = 0; e < count; e++)
        sum[e] += factor * x[e];
}

/* One query, by the definitions. Its scores are small, so exp needs no shift. */
static void attend_slowly(const attention_case *c, const attention_numbers *n, int64_t row, double *weights)
{
    const int64_t i = row % c->queries, head = row / c->queries % c->heads, entry = row / c->queries / c->heads;
    const int64_t first = (entry * c->key_heads + head / (c->heads / c->key_heads)) * c->keys;
    const int64_t last = c->causality == TH_CAUSAL ? i : c->keys - (c->causality ? c->queries - i : 1);
    const int64_t seen = th_min(last + 1, c->keys), size = c->size, width = c->value_size;
    const shape m = mask_shape(c);
    const int64_t at = ((entry % m.size[0] * m.size[1] + head % m.size[1]) * m.size[2] + i % m.size[2]) * m.size[3];
    const double *query = n->query + row * size, *slope = n->slope + row * width;
    double sum = 0, *output = n->output + row * width;
    for (int64_t j = 0; j < seen; j++) {
        const double score = n->scale * inner(query, n->key + (first + j) * size, size);
        const bool hidden = n->mask && n->mask[at + j % m.size[3]] == 0;
        sum += weights[j] = hidden ? 0 : exp(score + (n->bias ? n->bias[at + j % m.size[3]] : 0));
    }
    n->log_sum[row] = sum > 0 ? log(sum) : INFINITY;
    for (int64_t j = 0; j < seen && sum > 0; j++)
        add_times(output, weights[j] / sum * (n->kept ? n->kept[row * c->keys + j] : 1), n->value + (first + j) * width,
                  width);
    const double mean = inner(slope, output, width);
    for (int64_t j = 0; j < seen && sum > 0 && !c->forward_only; j++) {
        const double kept = n->kept ? n->kept[row * c->keys + j] : 1, weight = weights[j] / sum;
        const double of_score = weight * (kept * inner(slope, n->value + (first + j) * width, width) - mean);
        add_times(n->of_value + (first + j) * width, weight * kept, slope, width);
        add_times(n->of_query + row * size, n->scale * of_score, n->key + (first + j) * size, size);
        add_times(n->of_key + (first + j) * size, n->scale * of_score, query, size);
        n->of_bias[at + j % m.size[3]] += of_score;
    }
}

/* Turns the pairs of [batch x heads x size] in place, by tables of [batch x pairs]. */
static double *turned(double *x, int64_t batch, int64_t heads, int64_t size, const double *cosines, const double *sines,
                      int64_t pairs)
{
    for (int64_t i = 0; i < batch * heads * pairs; i++) {
        double *first = x + i / pairs * size + i % pairs, *second = first + pairs;
        const int64_t angle = i / pairs / heads * pairs + i % pairs;
        const double old = *first;
        *first = old * cosines[angle] - *second * sines[angle];
        *second = *second * cosines[angle] + old * sines[angle];
    }
    return x;
}

static double *doubles_of(kind k, const void *tensor)
{
    const int64_t count = tensor ? count_of(shape_of(tensor)) : 0;
    const value *values = tensor ? read_values(k, tensor) : NULL;
    double *doubles = tensor ? test_alloc(count, sizeof *doubles) : NULL;
    for (int64_t i = 0; i < count; i++)
        doubles[i] = (double)values[i];
    return doubles;
}
#define DOUBLES(t) doubles_of(KIND_OF(t), t)
#define ZEROS_FOR(t) test_alloc(count_of(shape_of(t)), sizeof(double))

/* The error of a sum goes with its terms, so it is measured against the largest of all the results, or `floor`. */
static void assert_near(int line, kind k, const void *tensor, const double *want, double ulps, double floor)
{
    const int64_t count = count_of(shape_of(tensor));
    value *values = test_alloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        floor = isfinite((double)(values[i] = want[i])) ? fmax(floor, fabs(want[i])) : floor;
    assert_values(__FILE__, line, k, tensor, values, count, WITHIN(ulps, floor));
}
#define ASSERT_NEAR(t, want, ulps, floor) assert_near(__LINE__, KIND_OF(t), t, want, ulps, floor)
#endif

#if IS_NARROW
#define Computed FloatTensor
#define COMPUTED OF(Float)
#else
#define Computed Tensor
#define COMPUTED OF(Real)
#endif

static Tensor *TYPED(heads)(const attention_case *c, int64_t heads, int64_t rows, int64_t size, bool is_input)
{
    const shape s = c->packed ? SHAPE(c->batch, rows + 1, heads + 2, size) : SHAPE(c->batch, heads, rows, size);
    const layout l = c->packed ? DENSE : is_input ? c->in : c->out;
    Tensor *t = is_input ? RANDOM(s, l, -1, 1) : POISONED(s, l);
    if (!c->packed)
        return t;
    t = OWN(CALL(newNarrow, OWN(CALL(newNarrow, t, 1, 0, rows)), 2, 1, heads));
    return OWN(CALL(newTranspose, t, 1, 2));
}

/* It hides single keys, the first keys of some rows, and all of others. */
static void *TYPED(random_mask)(const attention_case *c, bool is_bias)
{
    const shape s = mask_shape(c);
    value *values = test_alloc(count_of(s), sizeof *values);
    for (int64_t i = 0, padding = 0; i < count_of(s); i++) {
        if (i % s.size[3] == 0)
            padding = random_int(0, 2) ? 0 : random_int(0, 2) || i == 0 ? random_int(0, s.size[3] - 1) : s.size[3];
        const bool hidden = i % s.size[3] < padding || random_int(0, 7) == 0;
        values[i] = is_bias ? (hidden ? -INFINITY : random_real(-2, 2)) : hidden ? 0 : (double)random_int(1, 255);
    }
    return tensor_of(is_bias ? OF(Real) : OF(Byte), s, c->in, values);
}

/* Equal scores over values that are the identity show dropout's factors. */
static double *TYPED(factors_of_dropout)(const attention_case *c, LongTensor *seed)
{
    const shape rows = SHAPE(c->batch, c->heads, c->queries, 1), square = SHAPE(c->batch, 1, c->keys, c->keys);
    value *identity = test_alloc(count_of(square), sizeof *identity);
    for (int64_t i = 0; i < c->batch * c->keys; i++)
        identity[i * c->keys + i % c->keys] = 1;
    Tensor *shown = EMPTY(), *key = RANDOM(SHAPE(c->batch, 1, c->keys, 1), DENSE, 0, 0);
    CALL(attention, shown, NULL, RANDOM(rows, DENSE, 0, 0), key, tensor_of(OF(Real), square, DENSE, identity), NULL,
         NULL, seed, 1, TH_NOT_CAUSAL, c->dropout);
    double *kept = DOUBLES(shown);
    for (int64_t i = 0; i < count_of(rows) * c->keys; i++)
        kept[i] = kept[i] != 0 ? 1 / (1 - c->dropout) : 0;
    return kept;
}

static void TYPED(check_attention)(attention_case given)
{
    const attention_case *c = &given;
    Tensor *q = TYPED(heads)(c, c->heads, c->queries, c->size, true);
    Tensor *k = TYPED(heads)(c, c->key_heads, c->keys, c->size, true);
    Tensor *v = TYPED(heads)(c, c->key_heads, c->keys, c->value_size, true);
    Tensor *slope = TYPED(heads)(c, c->heads, c->queries, c->value_size, true);
    Tensor *out = TYPED(heads)(c, c->heads, c->queries, c->value_size, false);
    Tensor *bias = c->masks & BIAS ? TYPED(random_mask)(c, true) : NULL;
    ByteTensor *mask = c->masks & BYTE_MASK ? TYPED(random_mask)(c, false) : NULL;
    LongTensor *seed = c->dropout > 0 ? LONGS(random_int(0, INT32_MAX)) : NULL;
    Computed *log_sum = poisoned_tensor(COMPUTED, SHAPE(c->batch, c->heads, c->queries), c->out);
    const attention_numbers n = {3 / sqrt((double)c->size) + c->sharpness,
                                 DOUBLES(q),
                                 DOUBLES(k),
                                 DOUBLES(v),
                                 DOUBLES(bias),
                                 DOUBLES(mask),
                                 seed ? TYPED(factors_of_dropout)(c, seed) : NULL,
                                 DOUBLES(slope),
                                 ZEROS_FOR(out),
                                 ZEROS_FOR(log_sum),
                                 ZEROS_FOR(q),
                                 ZEROS_FOR(k),
                                 ZEROS_FOR(v),
                                 test_alloc(count_of(mask_shape(c)), sizeof(double))};
    double *weights = test_alloc(c->keys, sizeof *weights);
    for (int64_t row = 0; row < c->batch * c->heads * c->queries; row++)
        attend_slowly(c, &n, row, weights);

    /* Tensor cores take the weights and their gradients rounded to the narrow type. */
    const double ulps = !IS_NARROW ? 64 : on_cuda() ? 3 : 1;
    CALL(attention, out, log_sum, q, k, v, bias, mask, seed, n.scale, c->causality, c->dropout);
    ASSERT_NEAR(out, n.output, ulps, 0.25);
    ASSERT_NEAR(log_sum, n.log_sum, IS_NARROW && on_cuda() ? 256 : 64, 1);
    if (c->forward_only) {
        out = EMPTY();
        CALL(attention, out, NULL, q, k, v, bias, mask, seed, n.scale, c->causality, c->dropout);
        ASSERT_NEAR(out, n.output, ulps, 0.25);
        return;
    }
    Tensor *of_q = TYPED(heads)(c, c->heads, c->queries, c->size, false);
    Tensor *of_k = TYPED(heads)(c, c->key_heads, c->keys, c->size, false);
    Tensor *of_v = TYPED(heads)(c, c->key_heads, c->keys, c->value_size, false);
    Tensor *of_bias = bias && c->out == ANY_OUTPUT ? POISONED(mask_shape(c), c->out) : NULL;
    CALL(attentionBackward, of_q, of_k, of_v, of_bias, slope, out, log_sum, q, k, v, bias, mask, seed, n.scale,
         c->causality, c->dropout);
    ASSERT_NEAR(of_q, n.of_query, ulps, 1);
    ASSERT_NEAR(of_k, n.of_key, ulps, 1);
    ASSERT_NEAR(of_v, n.of_value, ulps, 1);
    if (of_bias)
        ASSERT_NEAR(of_bias, n.of_bias, ulps, 4);
}
#define CHECK_ATTENTION(...) TYPED(check_attention)((attention_case){__VA_ARGS__})
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

TYPED_TEST(attention_and_its_gradients_take_any_layout_mask_and_dropout)
{
    for (int trial = 0; trial < 60; trial++) {
        const int64_t key_heads = random_int(1, 3), queries = random_int(1, 6), keys = random_int(1, 9);
        CHECK_ATTENTION(random_int(1, 3), key_heads * random_int(1, 3), key_heads, queries, keys, random_int(1, 7),
                        random_int(1, 7), (THCausality)random_int(0, queries <= keys ? 2 : 1),
                        (masking)random_int(0, 3), (int)random_int(0, 15), .in = ANY_INPUT, .out = ANY_OUTPUT,
                        .dropout = trial % 3 ? 0 : 0.3);
    }
}

TYPED_TEST(an_only_key_has_all_the_weight)
{
    for (int trial = 0; trial < 12; trial++)
        CHECK_ATTENTION(2, trial % 2 ? 6 : 2, 2, trial % 3 ? 1 : 3, 1, 8, 8, TH_CAUSAL, .in = ANY_INPUT,
                        .out = ANY_OUTPUT);
}

/* Sizes that are no multiple of 8 keep these from cuDNN. */
TYPED_TEST(long_attention_goes_by_blocks_of_queries_and_of_heads)
{
    CHECK_ATTENTION(2, 4, 2, 260, 260, 3, 2, TH_CAUSAL, .packed = true);
    CHECK_ATTENTION(1, 2, 1, 270, 150, 2, 3, TH_CAUSAL, BYTE_MASK, 15, .dropout = 0.5);
    CHECK_ATTENTION(1, 3, 3, 130, 3000, 2, 1, TH_CAUSAL_FROM_END, BIAS, 10, .out = ANY_OUTPUT);
    CHECK_ATTENTION(5, 2, 2, 100, 1500, 1, 2, TH_NOT_CAUSAL, BIAS, 9, .packed = true, .out = ANY_OUTPUT);
}

/* The CPU gives each of these queries a vector lane, and takes the keys in blocks. */
TYPED_TEST(many_queries_take_any_layout_mask_and_number_of_keys)
{
    for (int trial = 0; trial < 36; trial++) {
        const int64_t key_heads = random_int(1, 2), queries = random_int(8, 40);
        const int64_t keys = trial % 6 ? random_int(1, 45) : random_int(193, 400);
        CHECK_ATTENTION(
            random_int(1, 2), key_heads * random_int(1, 2), key_heads, queries, keys, 2 * random_int(0, 10) + 1,
            random_int(1, 35), (THCausality)random_int(0, queries <= keys ? 2 : 1), (masking)(trial % 4),
            (int)random_int(0, 15), .forward_only = true, .in = trial % 5 < 2 ? DENSE : ANY_INPUT, .out = ANY_OUTPUT);
    }
}

TYPED_TEST(a_single_query_takes_any_group_size_and_length_of_cache)
{
    static const int sizes[] = {8, 16, 24, 40, 64, 80, 128, 256, 264, 520, 5}, groups[] = {1, 2, 3, 4, 5, 8, 11};
    static const int lengths[] = {1, 2, 31, 32, 33, 127, 129, 300, 700};
    for (int trial = 0; trial < 27; trial++) {
        const int64_t key_heads = random_int(1, 2), size = sizes[trial % TH_COUNT_OF(sizes)];
        CHECK_ATTENTION(random_int(1, 2), key_heads * groups[trial % TH_COUNT_OF(groups)], key_heads, 1,
                        lengths[trial % TH_COUNT_OF(lengths)], size, trial % 4 ? size : 32,
                        trial == 5 ? TH_CAUSAL : TH_CAUSAL_FROM_END, (masking)(trial % 2 ? random_int(1, 3) : 0),
                        (int)random_int(8, 15), .forward_only = trial % 10 != 3, .packed = trial % 3 == 0,
                        .in = trial % 7 == 6 ? ANY_INPUT : DENSE, .out = ANY_OUTPUT);
    }
    CHECK_ATTENTION(1, 4, 1, 1, 20000, 16, 16, TH_NOT_CAUSAL, BYTE_MASK, 10, .forward_only = true);
    CHECK_ATTENTION(40, 16, 16, 1, 70, 8, 8, .forward_only = true);
}

/* The reference is attention over caches that hold the turned token, with a mask for the places after it. */
static void TYPED(check_step)(attention_case c, int64_t pairs)
{
    const int64_t rows = c.batch * c.key_heads;
    Tensor *q = RANDOM(SHAPE(c.batch, c.heads, c.size), c.in, -1, 1);
    Tensor *k = RANDOM(SHAPE(c.batch, c.key_heads, c.size), c.in, -1, 1);
    Tensor *v = RANDOM(SHAPE(c.batch, c.key_heads, c.value_size), c.in, -1, 1);
    Tensor *keys = RANDOM(SHAPE(c.batch, c.key_heads, c.keys, c.size), c.out, -1, 1);
    Tensor *values = RANDOM(SHAPE(c.batch, c.key_heads, c.keys, c.value_size), c.out, -1, 1);
    Tensor *out = POISONED(SHAPE(c.batch, c.heads, c.value_size), c.out);
    Computed *cosines = pairs ? random_tensor(COMPUTED, SHAPE(c.batch, pairs), c.in, -0.7, 0.7) : NULL;
    Computed *sines = pairs ? random_tensor(COMPUTED, SHAPE(c.batch, pairs), c.in, -0.7, 0.7) : NULL;
    value *places = test_alloc(c.batch, sizeof *places);
    double *mask = test_alloc(c.batch * c.keys, sizeof *mask), *all_keys = DOUBLES(keys), *all_values = DOUBLES(values);
    for (int64_t entry = 0; entry < c.batch; entry++) {
        const int64_t place = random_int(0, 2) ? random_int(0, c.keys - 1) : random_int(0, 1) * (c.keys - 1);
        places[entry] = place;
        for (int64_t j = 0; j <= place; j++)
            mask[entry * c.keys + j] = 1;
    }
    const double *query = turned(DOUBLES(q), c.batch, c.heads, c.size, DOUBLES(cosines), DOUBLES(sines), pairs);
    const double *key = turned(DOUBLES(k), c.batch, c.key_heads, c.size, DOUBLES(cosines), DOUBLES(sines), pairs);
    const double *given = DOUBLES(v);
    for (int64_t row = 0; row < rows; row++) {
        const int64_t at = row * c.keys + (int64_t)places[row / c.key_heads];
        memcpy(all_keys + at * c.size, key + row * c.size, c.size * sizeof *key);
        memcpy(all_values + at * c.value_size, given + row * c.value_size, c.value_size * sizeof *given);
    }
    c.mask_dims = 9;
    c.forward_only = true;
    const attention_numbers n = {3 / sqrt((double)c.size), query,          all_keys,      all_values, .mask = mask,
                                 .slope = ZEROS_FOR(out),  ZEROS_FOR(out), ZEROS_FOR(out)};
    double *weights = test_alloc(c.keys, sizeof *weights);
    for (int64_t row = 0; row < c.batch * c.heads; row++)
        attend_slowly(&c, &n, row, weights);

    LongTensor *position = tensor_of(OF(Long), SHAPE(c.batch), c.in == DENSE ? DENSE : ANY_OUTPUT, places);
    CALL(attentionStep, out, keys, values, q, k, v, position, cosines, sines, n.scale);
    ASSERT_NEAR(out, n.output, IS_NARROW ? 3 : 64, 0.25);
    ASSERT_NEAR(keys, all_keys, 2, 1);
    ASSERT_NEAR(values, all_values, 0, 0);
}

TYPED_TEST(a_step_turns_and_remembers_its_token_at_each_sequences_own_position)
{
    static const int sizes[] = {64, 128, 16, 32, 80, 5, 136}, groups[] = {1, 3, 4, 8, 18}, rooms[] = {1, 17, 130, 600};
    for (int trial = 0; trial < 35; trial++) {
        const int64_t key_heads = random_int(1, 2), size = sizes[trial % TH_COUNT_OF(sizes)];
        const bool is_dense = trial % 6 != 5;
        TYPED(check_step)
        ((attention_case){random_int(1, 3), key_heads * groups[trial % TH_COUNT_OF(groups)], key_heads, 1,
                          rooms[trial % TH_COUNT_OF(rooms)], size, trial % 9 ? size : 24,
                          .in = is_dense ? DENSE : ANY_INPUT, .out = is_dense ? DENSE : ANY_OUTPUT},
         trial % 3 ? size / 2 : size / 4 * (trial % 2));
    }
    TYPED(check_step)((attention_case){2, 8, 4, 1, 3000, 16, 16}, 8);
    TYPED(check_step)((attention_case){1, 2, 1, 1, 20000, 16, 16}, 8);
}

TYPED_TEST(a_step_checks_its_arguments_and_writes_nothing_at_a_bad_position)
{
    Tensor *r = VECTOR(7), *x = RANDOM(SHAPE(1, 1, 8), DENSE, 1, 2), *two = RANDOM(SHAPE(1, 2, 8), DENSE, 1, 2);
    Tensor *keys = RANDOM(SHAPE(1, 1, 3, 8), DENSE, 0, 0), *values = RANDOM(SHAPE(1, 1, 3, 8), DENSE, 0, 0);
    Computed *table = random_tensor(COMPUTED, SHAPE(1, 5), DENSE, 0, 1);
    ASSERT_RAISES(CALL(attentionStep, r, keys, values, x, two, x, LONGS(0), NULL, NULL, 1), "does not fit query");
    ASSERT_RAISES(CALL(attentionStep, r, keys, values, two, x, two, LONGS(0), NULL, NULL, 1), "does not fit key");
    ASSERT_RAISES(CALL(attentionStep, r, keys, values, two, two, two, LONGS(0), NULL, NULL, 1), "keys must have size");
    ASSERT_RAISES(CALL(attentionStep, r, keys, keys, x, x, x, LONGS(0), NULL, NULL, 1), "must be different tensors");
    ASSERT_RAISES(CALL(attentionStep, r, keys, values, x, x, x, LONGS(0, 0), NULL, NULL, 1), "position must have size");
    ASSERT_RAISES(CALL(attentionStep, r, keys, values, x, x, x, LONGS(0), table, table, 1), "at most one angle");
    ASSERT_ELEMENTS(r, 7);
    ASSERT_RAISES(CALL(attentionStep, r, keys, values, x, x, x, LONGS(3), NULL, NULL, 1), "3 is out of range [0, 2]");
    ASSERT_RAISES(CALL(attentionStep, r, keys, values, x, x, x, LONGS(-1), NULL, NULL, 1), "-1 is out of range [0, 2]");
    ASSERT_NEAR(keys, ZEROS_FOR(keys), 0, 0);
    ASSERT_NEAR(values, ZEROS_FOR(values), 0, 0);
}

#if IS_NARROW
/* On a GPU, the small ones go by strips. The others have enough sequences to go by tiles. */
TYPED_TEST(tensor_cores_take_any_size_group_mask_and_causality)
{
    static const int sizes[] = {64, 32, 128, 8, 72, 40, 64};
    for (int trial = 0; trial < 40; trial++) {
        const bool is_large = trial >= 24 && on_cuda();
        const int64_t size = sizes[trial % TH_COUNT_OF(sizes)], group = random_int(1, 3);
        const int64_t queries = is_large ? random_int(17, 140) : random_int(2, 40);
        const int64_t keys = trial % 3 ? random_int(2, 280) : 16 * random_int(1, 12);
        const int64_t batch = is_large ? 40000 / (keys * th_ceil_div(queries * group, 16)) + 1 : random_int(1, 2);
        CHECK_ATTENTION(batch, 2 * group, 2, queries, keys, size, trial % 5 ? size : 24,
                        (THCausality)random_int(0, queries <= keys ? 2 : 1), (masking)(trial % 4),
                        (int)random_int(8, 15), .forward_only = true, .packed = trial % 2);
    }
}

/* On a GPU, three blocks then split a tile's keys. With causality, some blocks have none. */
TYPED_TEST(attention_takes_few_tiles_of_many_keys)
{
    static const int sizes[] = {64, 128, 40, 72, 16};
    for (int trial = 0; trial < (on_cuda() ? 15 : 2); trial++) {
        const int64_t size = sizes[trial % TH_COUNT_OF(sizes)], group = 1 + trial % 2;
        const int64_t keys = 770 + random_int(0, 130), queries = on_cuda() ? random_int(170, 200) : 5;
        CHECK_ATTENTION(5 / group, 2 * group, 2, queries, keys, size, trial % 7 == 1 ? 24 : size,
                        (THCausality)(trial % 3), (masking)(trial % 4), (int)random_int(8, 15), .forward_only = true,
                        .sharpness = trial % 5 == 2 ? 32 : 0);
    }
    for (int mask = 0; mask < 4 && on_cuda(); mask++) /* enough for tall tiles */
        CHECK_ATTENTION(12, 2, 2, random_int(150, 192), random_int(770, 900), mask % 2 ? 40 : 64, 64, TH_NOT_CAUSAL,
                        (masking)mask, (int)random_int(8, 15), .forward_only = true);
}

/* Tensor cores keep a row's peak until a score passes it by much, unless it is far from 0. */
TYPED_TEST(attention_follows_peaks_that_rise_by_little_or_much)
{
    for (int trial = 0; trial < 6; trial++)
        CHECK_ATTENTION(2, 2, 2, trial % 2 ? 70 : 3, 400, 64, 64, TH_NOT_CAUSAL, trial % 3 ? NO_MASK : BYTE_MASK, 9,
                        .forward_only = true,
                        .sharpness = trial < 2   ? 1
                                     : trial < 4 ? 4
                                                 : 32);
}

/* On a GPU, cuDNN serves the gradients of these. It compiles a kernel for each, so they are few. */
TYPED_TEST(attention_takes_the_shapes_of_transformers)
{
    CHECK_ATTENTION(2, 3, 3, 200, 200, 64, 64, TH_CAUSAL, .packed = true);
    CHECK_ATTENTION(2, 4, 2, 70, 133, 32, 32, TH_CAUSAL_FROM_END);
    if (IS_TYPE(Half))
        return;
    CHECK_ATTENTION(1, 4, 1, 130, 75, 128, 128, TH_NOT_CAUSAL, .in = OFFSET, .out = STRIDED);
    CHECK_ATTENTION(1, 2, 2, 150, 90, 40, 24, TH_CAUSAL);
    CHECK_ATTENTION(1, 2, 2, 3, 3, 64, 64, TH_CAUSAL, .packed = true);
    CHECK_ATTENTION(on_cuda() ? 24 : 1, 12, 12, 29, 29, 64, 64, TH_CAUSAL); /* many short heads */
}

TYPED_TEST(attention_takes_the_masks_of_transformers)
{
    CHECK_ATTENTION(3, 2, 2, 72, 328, 64, 64, TH_NOT_CAUSAL, IS_TYPE(Half) ? BYTE_MASK : BIAS, 13, .packed = true);
    CHECK_ATTENTION(5, 2, 1, 37, 301, 32, 32, TH_NOT_CAUSAL, IS_TYPE(Half) ? BIAS : BYTE_MASK, 9);
}
#endif

#pragma GCC diagnostic pop
#undef CHECK_ATTENTION

TYPED_TEST(dropout_has_its_rate_in_every_row_and_column_and_follows_the_seed)
{
    const attention_case c = {.batch = 2, .heads = 2, .queries = 50, .keys = 200, .dropout = 0.25};
    const double *kept = TYPED(factors_of_dropout)(&c, LONGS(1)), *other = TYPED(factors_of_dropout)(&c, LONGS(2));
    int differences = 0;
    for (int line = 0; line < 200; line++) {
        int in_row = 0, in_column = 0;
        for (int i = 0; i < 200; i++) {
            in_row += kept[line * 200 + i] == 0;
            in_column += kept[i * 200 + line] == 0;
            differences += kept[line * 200 + i] != other[line * 200 + i];
        }
        ck_assert(abs(in_row - 50) < 31 && abs(in_column - 50) < 31); /* five deviations */
    }
    ck_assert_int_lt(abs(differences - 15000), 500);
}

TYPED_TEST(attention_takes_large_scores_and_spreads_nan_to_its_own_query)
{
    Tensor *key = TENSOR_OF(SHAPE(1, 1, 3, 1), -200, 200, 100), *values = TENSOR_OF(SHAPE(1, 1, 3, 1), 1, 2, 3);
    Tensor *out = EMPTY();
    CALL(attention, out, NULL, TENSOR_OF(SHAPE(1, 1, 3, 1), 200, NAN, -200), key, values, NULL, NULL, NULL, 9, 0, 0);
    ASSERT_ELEMENTS(out, 2, NAN, 1);
    CALL(attention, out, NULL, TENSOR_OF(SHAPE(1, 3, 1, 1), 200, NAN, -200), key, values, NULL, NULL, NULL, 9, 0, 0);
    ASSERT_ELEMENTS(out, 2, NAN, 1);
    CALL(attention, out, NULL, key, key, values, NULL, NULL, LONGS(0), 1, TH_CAUSAL, 1);
    ASSERT_ELEMENTS(out, 0, 0, 0);
}

TYPED_TEST(a_late_high_score_outweighs_all_before_it_and_nan_stays_in_its_lane)
{
    enum { QUERIES = 9, KEYS = 400 };
    value keys[KEYS], values[KEYS];
    for (int j = 0; j < KEYS; j++)
        keys[j] = j == 5 ? -100 : j == 390 ? 100 : 0, values[j] = j % 64;
    Tensor *query = TENSOR_OF(SHAPE(1, 1, QUERIES, 1), 9, -9, NAN, 9, 9, -9, -9, 9, -9), *out = EMPTY();
    CALL(attention, out, NULL, query, tensor_of(OF(Real), SHAPE(1, 1, KEYS, 1), DENSE, keys),
         tensor_of(OF(Real), SHAPE(1, 1, KEYS, 1), DENSE, values), NULL, NULL, NULL, 1, 0, 0);
    ASSERT_ELEMENTS(out, 6, 5, NAN, 6, 6, 5, 5, 6, 5);
}

TYPED_TEST(attention_checks_its_arguments)
{
    Tensor *r = VECTOR(7), *q = RANDOM(SHAPE(1, 3, 2, 4), DENSE, 0, 1), *k = RANDOM(SHAPE(1, 1, 1, 4), DENSE, 0, 1);
    Computed *sums = poisoned_tensor(COMPUTED, SHAPE(1, 3, 2), DENSE);
    ASSERT_RAISES(CALL(attention, r, NULL, r, k, k, NULL, NULL, NULL, 1, 0, 0), "query must have 4 dimensions");
    ASSERT_RAISES(CALL(attention, r, NULL, k, q, q, NULL, NULL, NULL, 1, 0, 0), "does not fit query");
    ASSERT_RAISES(CALL(attention, r, NULL, q, q, k, NULL, NULL, NULL, 1, 0, 0), "does not fit key");
    ASSERT_RAISES(CALL(attention, r, NULL, q, q, q, q, NULL, NULL, 1, 0, 0), "does not broadcast to [1 x 3 x 2 x 2]");
    ASSERT_RAISES(CALL(attention, r, NULL, q, k, k, NULL, NULL, NULL, 1, TH_CAUSAL_FROM_END, 0), "the last of 1");
    ASSERT_RAISES(CALL(attention, r, NULL, q, k, k, NULL, NULL, NULL, 1, 3, 0), "no THCausality");
    ASSERT_RAISES(CALL(attention, r, NULL, q, k, k, NULL, NULL, NULL, 1, 0, NAN), "no probability");
    ASSERT_RAISES(CALL(attention, r, NULL, q, k, k, NULL, NULL, NULL, 1, 0, 0.5), "seed is NULL");
    ASSERT_RAISES(CALL(attentionBackward, r, EMPTY(), EMPTY(), NULL, k, q, sums, q, k, k, NULL, NULL, NULL, 1, 0, 0),
                  "gradOutput must have size");
    ASSERT_RAISES(CALL(attentionBackward, r, EMPTY(), EMPTY(), EMPTY(), q, q, sums, q, k, k, NULL, NULL, NULL, 1, 0, 0),
                  "needs a bias");
    ASSERT_ELEMENTS(r, 7);
}

#undef Computed
#undef COMPUTED
#endif
