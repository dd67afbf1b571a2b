/* Times one greedy token through the code of examples/chat, with random BFloat16 weights, on the GPU if there is one.
 * The tokens timed are the last that fit in 512 places, and each is read back before the next begins. */
#include <time.h>

#include "examples/chat/llama.h"
#include "examples/chat/settings.h"

enum { PLACES = 512, TOKENS = 32, RUNS = 7 };

typedef struct {
    const char *name;
    int width, inner_width, layers, heads, kv_heads, vocabulary;
} architecture;

static const architecture known[] = {{"SmolLM2-135M", 576, 1536, 30, 9, 3, 49152},
                                     {"Llama 1.2B", 2048, 8192, 16, 32, 8, 128256}};

static linear random_linear(THXScope *s, int64_t outputs, int64_t inputs)
{
    THXTensor *weight = thx_empty(s, THX_DIMS(outputs, inputs), THX_BFLOAT16, THX_DEFAULT_DEVICE);
    return (linear){thx_normal(s, weight, 0, 1 / sqrt((double)inputs)), NULL};
}

static THXTensor *random_norm(THXScope *s, int64_t width)
{
    return thx_uniform(s, thx_empty(s, THX_DIMS(width), THX_BFLOAT16, THX_DEFAULT_DEVICE), 0.5, 1.5);
}

static llama random_llama(THXScope *s, const architecture *a)
{
    const int size = a->width / a->heads, keys = a->kv_heads * size;
    llama model = {.config = {a->vocabulary, a->width, a->inner_width, a->layers, a->heads, a->kv_heads, size, PLACES,
                              .epsilon = 1e-5},
                   .embedding = random_linear(s, a->vocabulary, a->width).weight,
                   .norm = random_norm(s, a->width),
                   .frequencies = thx_rand(s, THX_DIMS(size / 2), THX_FLOAT, THX_DEFAULT_DEVICE),
                   .layers = allocate(a->layers, sizeof(layer))};
    model.head = model.embedding;
    for (layer *l = model.layers; l < model.layers + a->layers; l++) {
        l->attention_norm = random_norm(s, a->width);
        l->mlp_norm = random_norm(s, a->width);
        l->query = random_linear(s, a->width, a->width);
        l->key = random_linear(s, keys, a->width);
        l->value = random_linear(s, keys, a->width);
        l->output = random_linear(s, a->width, a->width);
        l->gate = random_linear(s, a->inner_width, a->width);
        l->up = random_linear(s, a->inner_width, a->width);
        l->down = random_linear(s, a->width, a->inner_width);
        l->keys = thx_randn(s, THX_DIMS(1, a->kv_heads, PLACES, size), THX_BFLOAT16, THX_DEFAULT_DEVICE);
        l->values = thx_randn(s, THX_DIMS(1, a->kv_heads, PLACES, size), THX_BFLOAT16, THX_DEFAULT_DEVICE);
    }
    if (THXScope_status(s) != TH_OK)
        die("%s", THXScope_error(s));
    return model;
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median leaves out the first run, which records and prepares the step. */
static void measure(const architecture *a)
{
    THXScope *weights = THXScope_new(), *s = THXScope_new();
    llama model = random_llama(weights, a);
    double times[RUNS];
    for (int run = 0; run < RUNS; run++) {
        const double began = milliseconds();
        model.length = PLACES - TOKENS;
        for (int64_t token = 0; model.length < PLACES;)
            token = next_token(s, &model, &token, 1);
        times[run] = (milliseconds() - began) / TOKENS;
    }
    qsort(times, RUNS, sizeof *times, by_value);
    printf("{\"workload\": \"%s decoding, BFloat16\", \"ms\": %.3f}\n", a->name, times[RUNS / 2]);
    THXProgram_free(model.step);
    free(model.layers);
    THXScope_free(s);
    THXScope_free(weights);
}

int main(int argc, char **argv)
{
    architecture own = {.name = "Llama"};
    int *const sizes[] = {&own.width, &own.inner_width, &own.layers, &own.heads, &own.kv_heads, &own.vocabulary};
    bool is_valid = argc == 1 || argc == 7;
    for (int i = 1; i < argc && is_valid; i++) {
        char *end;
        const long size = strtol(argv[i], &end, 10);
        is_valid = !*end && size > 0 && size < 1 << 24;
        *sizes[i - 1] = (int)size;
    }
    if (!is_valid)
        die("usage: decode [WIDTH INNER_WIDTH LAYERS HEADS KV_HEADS VOCABULARY]");
    if (THXSetDevice(THXGetNumGPUs() > 0 ? 0 : THX_CPU) != TH_OK)
        die("%s", THLastError());
    if (argc > 1)
        measure(&own);
    for (size_t i = 0; argc == 1 && i < sizeof known / sizeof *known; i++)
        measure(&known[i]);
}
