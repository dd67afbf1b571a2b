/* Trains GPT-2 on a text, from scratch or from a Hugging Face folder. The model itself is gpt/model.c.
 * Under mpirun, the ranks share each batch. */
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "gpt/files.h"
#include "gpt/options.h"
#if WITH_THC
#include <THC/THC.h>
#endif

enum { HELD_OUT_BATCHES = 4, PROMPT_LENGTH = 8, LIKELIEST = 40, WARM_UP_STEPS = 4, HERE = THX_DEFAULT_DEVICE };

typedef struct {
    options o;
    THXScope *weights, *s; /* what lasts, and what one step makes */
    gpt model;
    THXOptimizer *optimizer;
    THXProgram *program; /* of a step, once that has been recorded */
    int64_t step;
    int64_t share_start, share; /* this rank's windows of a batch */
    tokenizer *words;
    THXTensor *training, *held_out; /* the tokens, on the device */
} run;

static void must(THStatus status)
{
    if (status != TH_OK)
        die("%s", THLastError());
}

static void check(const THXScope *s)
{
    if (THXScope_status(s) != TH_OK)
        die("%s", THXScope_error(s));
}

static void tidy(THXScope *s)
{
    check(s);
    THXScope_clear(s);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A step. Nothing in it waits for the device. */

static THXTensor *windows_at(THXScope *s, const THXTensor *tokens, const THXTensor *starts, int64_t length)
{
    const THXTensor *offsets = thx_arange_integer(s, 0, length + 1, 1, THX_LONG, HERE);
    return thx_take(s, tokens, thx_add(s, thx_unsqueeze(s, starts, 1), offsets));
}

/* Window n starts n golden ratios round the text, which spreads any run of windows evenly over it. */
static THXTensor *next_batch(THXScope *s, const run *r)
{
    const int64_t first = r->step * r->o.batch + r->share_start, room = THXTensor_numel(r->training) - r->o.length;
    const THXTensor *numbers = thx_arange_integer(s, first, first + r->share, 1, THX_DOUBLE, HERE);
    const THXTensor *places =
        thx_mul_scalar(s, thx_frac(s, thx_mul_scalar(s, numbers, (sqrt(5) - 1) / 2)), (double)room);
    return windows_at(s, r->training, thx_to(s, places, THX_LONG, HERE), r->o.length);
}

/* It rises over the first tenth of the steps, and then falls in a straight line. */
static double rate_at(const run *r)
{
    const double done = (double)r->step, steps = r->o.steps, warm_up = ceil(steps / 10);
    return r->o.rate * fmin((done + 1) / warm_up, (steps - done) / (steps - warm_up + 1));
}

static THXTensor *learn_from(run *r, const THXTensor *windows)
{
    THXTensor *loss = loss_of(r->s, &r->model, windows);
    if (r->o.batch % THGroup_size() != 0)
        loss = thx_mul_scalar(r->s, loss, (double)r->share * THGroup_size() / r->o.batch);
    check(r->s);
    must(THXOptimizer_backward(r->optimizer, loss));
    must(THXOptimizer_step(r->optimizer));
    must(THXOptimizer_clearGrads(r->optimizer));
    return loss;
}

/* A program fuses the step's ops, and launches them as one graph. That has random numbers of its own, which a resumed
 * run would not repeat. */
static bool records(const run *r)
{
    return !r->o.op_by_op && r->o.device != THX_CPU && THGroup_size() == 1 && !THGetDeterministic();
}

/* Returns the loss, which lasts until the next step. */
static THXTensor *take_step(run *r)
{
    tidy(r->s);
    THXTensor *windows = next_batch(r->s, r), *loss = thx_new(r->s);
    check(r->s);
    must(THXOptimizer_setRate(r->optimizer, rate_at(r)));
    if (r->program) {
        must(THXProgram_run(r->program, &loss, 1, NULL, &windows, 1));
    } else if (records(r)) {
        must(THXProgram_beginRecording(NULL, &windows, 1));
        loss = learn_from(r, windows);
        must(THXProgram_endRecording(&r->program, NULL, &loss, 1));
    } else {
        loss = learn_from(r, windows);
    }
    r->step++;
    return loss;
}

/* Reports. */

/* Over windows that follow each other from its start. */
static void print_held_out_loss(const run *r)
{
    const int64_t targets = THXTensor_numel(r->held_out) - 1, length = THMin(r->o.length, targets);
    const int64_t count = THMin(targets / length, (int64_t)HELD_OUT_BATCHES * r->o.batch);
    double total = 0;
    THXTape_enable(false);
    for (int64_t first = 0; first < count; first += r->share, tidy(r->s)) {
        const int64_t end = THMin(first + r->share, count);
        const THXTensor *starts = thx_arange_integer(r->s, first * length, end * length, length, THX_LONG, HERE);
        const THXTensor *loss = loss_of(r->s, &r->model, windows_at(r->s, r->held_out, starts, length));
        total += (double)(end - first) * thx_item(r->s, loss);
    }
    THXTape_enable(true);
    printf("held-out loss %.4f over %lld tokens\n", total / (double)count, (long long)count * length);
}

/* Continues the held-out text's first tokens. */
static void print_sample(const run *r)
{
    THXScope *s = r->s;
    THXTensor *text = thx_slice(s, r->held_out, 0, 0, PROMPT_LENGTH, 1);
    THXTape_enable(false);
    for (int i = 0; i < r->o.sample; i++) {
        const THXTensor *seen = thx_unsqueeze(s, thx_slice(s, text, 0, -r->o.length, INT64_MAX, 1), 0);
        const THXTensor *last = thx_narrow(s, features_of(s, &r->model, seen), 0, -1, 1);
        const thx_topk_results top =
            thx_topk(s, thx_select(s, logits_of(s, &r->model, last), 0, 0), LIKELIEST, 0, true, true);
        const THXTensor *choice = thx_multinomial(s, thx_softmax(s, top.values, 0, THX_FLOAT), 1, true);
        text = THXScope_rewind(s, 0, thx_cat(s, (THXTensor *[]){text, thx_gather(s, top.indices, 0, choice)}, 2, 0));
    }
    THXTape_enable(true);
    printer out = {0};
    fputs("sample: ", stdout);
    for (int64_t i = 0, token; i < THXTensor_numel(text); i++)
        if (THXScope_check(s, THXTensor_integerItem(&token, thx_select(s, text, 0, i))))
            print_token(&out, r->words, token);
    finish_printing(&out);
    puts("\n");
    tidy(s);
}

/* Whole runs. */

static void read_text(run *r)
{
    r->words = read_tokenizer(r->o.folder);
    const token_list all = read_tokens(r->o.text, r->words, r->model.config.vocabulary);
    const int64_t split = all.count - all.count / 10;
    if (split <= r->o.length || all.count - split < 2)
        die("%s is too short: it has %lld tokens, a tenth is held out, and a window takes %d", r->o.text,
            (long long)all.count, r->o.length + 1);
    r->training = thx_tensor(r->weights, all.ids, THX_LONG, THX_DIMS(split), HERE);
    r->held_out = thx_tensor(r->weights, all.ids + split, THX_LONG, THX_DIMS(all.count - split), HERE);
    free(all.ids);
    check(r->weights);
    printf("%lld tokens to learn, and %lld held out\n", (long long)split, (long long)(all.count - split));
}

static void train(run *r)
{
    read_text(r);
    const char *checkpoint = claim_folder(r->o.out);
    const bool goes_on = access(checkpoint, F_OK) == 0;
    if (!goes_on)
        r->o.scratch ? randomize(r->s, &r->model) : read_weights(r->s, &r->model, r->o.folder);
    if (THGroup_rank() > 0) /* the weights are to be the same, but not the dropout */
        must(THXManualSeed((uint64_t)THGroup_rank() << 32 | r->o.seed));
    if (goes_on) {
        must(THXOptimizer_load(r->optimizer, checkpoint));
        printf("going on from step %lld\n", (long long)r->step);
    } else {
        print_held_out_loss(r);
        if (r->o.sample > 0)
            print_sample(r);
    }
    double since = seconds();
    for (int64_t reported = r->step; r->step < r->o.steps;) {
        const THXTensor *loss = take_step(r);
        if (r->step % r->o.report_every == 0 || r->step == r->o.steps) {
            const double value = thx_item(r->s, thx_all_reduce(r->s, thx_detach(r->s, loss), "mean"));
            const double tokens = (double)(r->step - reported) * r->o.batch * r->o.length;
            printf("step %5lld of %d   loss %.4f   %7.0f tokens a second\n", (long long)r->step, r->o.steps, value,
                   tokens / (seconds() - since));
            reported = r->step;
            since = seconds();
        }
        if (r->step % r->o.save_every == 0 || r->step == r->o.steps) {
            print_held_out_loss(r);
            must(THXOptimizer_save(r->optimizer, checkpoint));
        }
    }
    if (THGroup_rank() == 0)
        write_model(r->s, &r->model, r->o.out, r->o.folder);
    check(r->s);
    if (r->o.sample > 0)
        print_sample(r);
    printf("saved in %s\n", r->o.out);
}

static void print_peak_memory(int device)
{
    struct rusage usage;
    if (device == THX_CPU && getrusage(RUSAGE_SELF, &usage) == 0)
        printf("peak memory: %.2f GB\n", (double)usage.ru_maxrss * 1024e-9);
#if WITH_THC
    if (device != THX_CPU)
        printf("peak device memory: %.2f GB in use, %.2f GB held\n",
               (double)THCCachingAllocator_maxMemoryAllocated(device) * 1e-9,
               (double)THCCachingAllocator_maxMemoryCached(device) * 1e-9);
#endif
}

static void time_steps(run *r)
{
    const int64_t tokens = (int64_t)r->o.batch * r->o.length, steps = r->o.steps;
    r->training = thx_randint(r->weights, 0, r->model.config.vocabulary, THX_DIMS(64 * tokens), THX_LONG, HERE);
    randomize(r->weights, &r->model);
    check(r->weights);
    r->o.steps += WARM_UP_STEPS;
    double loss = NAN, launching = 0;
    for (int i = 0; i < WARM_UP_STEPS; i++) {
        const double before = seconds();
        const THXTensor *value = take_step(r);
        launching = seconds() - before;
        loss = thx_item(r->s, value);
    }
    const double start = seconds();
    while (r->step < r->o.steps - 1)
        take_step(r);
    const double last = thx_item(r->s, take_step(r)), each = (seconds() - start) / (double)steps;
    check(r->s);
    printf("%d x %d tokens: %.2f ms a step, %.0f tokens a second; the host needs %.2f ms; loss %.3f, then %.3f\n",
           r->o.batch, r->o.length, each * 1e3, (double)tokens / each, launching * 1e3, loss, last);
    print_peak_memory(r->o.device);
}

static gpt_config config_for(const options *o)
{
    gpt_config c = read_gpt_config(o->folder);
    c.layers = o->layers ? o->layers : c.layers;
    c.heads = o->heads ? o->heads : c.heads;
    c.width = o->width ? o->width : c.width;
    c.inner_width = o->width ? 4 * o->width : c.inner_width;
    if (c.width % c.heads != 0)
        die("a width of %d cannot be cut into %d heads", c.width, c.heads);
    if (o->length > c.positions)
        die("--length is %d, but the model has %d positions", o->length, c.positions);
    return c;
}

/* AdamW with clipping, in which only the matrices decay. */
static void make_optimizer(run *r)
{
    int64_t count = 0;
    must(THXOptimizer_newAdamW(&r->optimizer, r->o.rate, 0.9, 0.95, 1e-8, HERE));
    must(THXOptimizer_distribute(r->optimizer, r->o.shard));
    for (const parameter *p = r->model.parameters; p < r->model.parameters + r->model.parameter_count; p++) {
        must(THXOptimizer_add(r->optimizer, p->name, p->tensor, THXTensor_rank(p->tensor) > 1 ? r->o.decay : 0, 1));
        count += THXTensor_numel(p->unpadded);
    }
    must(THXOptimizer_setMaxNorm(r->optimizer, 1));
    must(THXOptimizer_keepCounter(r->optimizer, "step", &r->step));
    if (r->o.autocast == THX_HALF)
        must(THXOptimizer_scaleLoss(r->optimizer, 65536, 2000));
    printf("%lld parameters on %s, with products in %s\n", (long long)count, r->o.device == THX_CPU ? "cpu" : "cuda",
           THXType_name(r->o.autocast == THX_AUTO ? THX_FLOAT : r->o.autocast));
}

/* Only rank 0 reports. */
static void join_the_ranks(run *r)
{
    must(THXGroup_join(r->o.device));
    r->o.device = THXGetDevice();
    const int64_t rank = THGroup_rank(), ranks = THGroup_size();
    if (r->o.batch < ranks)
        die("--batch is %d, but there are %lld ranks to share it", r->o.batch, (long long)ranks);
    r->share_start = r->o.batch * rank / ranks;
    r->share = r->o.batch * (rank + 1) / ranks - r->share_start;
    if (rank > 0 && !freopen("/dev/null", "w", stdout))
        die("/dev/null cannot be opened");
}

int main(int argc, char **argv)
{
    static run r;
    r = (run){read_options(argc, argv), .weights = THXScope_new(), .s = THXScope_new()};
    setvbuf(stdout, NULL, _IOLBF, 0);
    join_the_ranks(&r);
    must(THXManualSeed(r.o.seed));
    must(THXSetAutocast(r.o.autocast));
    r.model = new_gpt(r.weights, config_for(&r.o));
    r.model.dropout = r.o.dropout;
    check(r.weights);
    make_optimizer(&r);
    r.o.time ? time_steps(&r) : train(&r);
    must(THXGroup_leave());
}
