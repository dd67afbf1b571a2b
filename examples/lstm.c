/* Trains an LSTM character model on a file, with <THX/THX.h> alone and on the GPU if there is one: lstm FILE [STEPS] */
#include <THX/THX.h>

#include "text.h"

enum { WINDOW = 48, BATCH = 16, EMBEDDING = 48, UNITS = 256, GATES = 4 * UNITS };
enum { MOST_STEPS = 10000, EPOCHS = 8, REPORTS = 10, SAMPLE_LENGTH = 400, NO_TARGET = -1 };
/* The LSTM's four are in the order in which THX_rnn takes them. */
enum { WEIGHT_IH, WEIGHT_HH, BIAS_IH, BIAS_HH, EMBED, WEIGHT_OUT, PARAMETERS, LSTM_PARAMETERS = EMBED };
static const double RATE = 0.008, DECAY = 0.1, DROPOUT = 0.25;

static void check(THStatus status)
{
    if (status != TH_OK) {
        fprintf(stderr, "%s\n", THLastError());
        exit(1);
    }
}

/* Views are handles like any other. These two last until the next call for the same `slot`. */
static THXTensor *reshaped(THXTensor **slot, const THXTensor *tensor, const int64_t *sizes, int rank)
{
    THXTensor_free(*slot);
    check(THX_view(slot, tensor, sizes, rank));
    return *slot;
}

static THXTensor *transposed(THXTensor **slot, const THXTensor *tensor)
{
    THXTensor_free(*slot);
    check(THX_transpose(slot, tensor, 0, 1));
    return *slot;
}

/* Every parameter is a view of one vector, and so is every gradient, so an update is a few calls however many there
 * are. The other tensors keep their memory from step to step. */
static THXTensor *weights, *gradients, *momentum, *variance, *weight[PARAMETERS], *gradient[PARAMETERS];
static THXTensor *tokens, *targets, *inputs, *h, *c, *reserve, *outputs, *kept, *features, *logits, *loss;
static THXTensor *grad_logits, *grad_features, *grad_inputs, *view[2];

static THXTensor *part_of(const THXTensor *vector, int64_t offset, int64_t rows, int64_t columns)
{
    THXTensor *part = NULL, *shaped = NULL;
    check(THX_narrow(&part, vector, 0, offset, rows * columns));
    check(THX_view(&shaped, part, (const int64_t[]){rows, columns}, columns > 1 ? 2 : 1));
    THXTensor_free(part);
    return shaped;
}

static void make_model(int vocabulary)
{
    THXTensor **handles[] = {&weights,  &gradients, &momentum, &variance,    &tokens,        &targets,
                             &inputs,   &h,         &c,        &reserve,     &outputs,       &kept,
                             &features, &logits,    &loss,     &grad_logits, &grad_features, &grad_inputs};
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++)
        *handles[i] = THXTensor_new();

    const int64_t rows[PARAMETERS] = {GATES, GATES, GATES, GATES, vocabulary, vocabulary};
    const int64_t columns[PARAMETERS] = {EMBEDDING, UNITS, 1, 1, EMBEDDING, UNITS};
    int64_t offset[PARAMETERS + 1] = {0};
    for (int p = 0; p < PARAMETERS; p++)
        offset[p + 1] = offset[p] + rows[p] * columns[p];
    check(THX_zeros(weights, THX_DIMS(offset[PARAMETERS]), THX_FLOAT, THX_DEFAULT_DEVICE));
    check(THX_clone(gradients, weights));
    check(THX_clone(momentum, weights));
    check(THX_clone(variance, weights));
    for (int p = 0; p < PARAMETERS; p++) {
        weight[p] = part_of(weights, offset[p], rows[p], columns[p]);
        gradient[p] = part_of(gradients, offset[p], rows[p], columns[p]);
        check(THX_normal(weight[p], 0, p == EMBED ? 1 : 0.5 / sqrt(UNITS)));
    }
}

/* Loads BATCH windows of the text, in order of time. Only the last `scored` steps have targets. */
static void load_batch(const text *t, const int64_t starts[BATCH], int scored)
{
    static int64_t seen[WINDOW][BATCH], next[WINDOW][BATCH];
    for (int step = 0; step < WINDOW; step++)
        for (int b = 0; b < BATCH; b++) {
            const int64_t place = starts[b] + step + 1;
            seen[step][b] = place < t->length ? t->tokens[place - 1] : 0;
            next[step][b] = step >= WINDOW - scored && place < t->length ? t->tokens[place] : NO_TARGET;
        }
    check(THXTensor_fromHost(tokens, seen, THX_LONG, THX_DIMS(WINDOW * BATCH), THX_DEFAULT_DEVICE));
    check(THXTensor_fromHost(targets, next, THX_LONG, THX_DIMS(WINDOW * BATCH), THX_DEFAULT_DEVICE));
}

typedef enum { TRAINING, TESTING, SAMPLING } purpose;

/* From the tokens to the logits of those that follow. Sampling takes one sequence, and goes on from the last state. */
static void forward(purpose why)
{
    const bool resumes = why == SAMPLING;
    check(THX_index_select(inputs, weight[EMBED], 0, tokens));
    check(THX_rnn(outputs, h, c, reserve, reshaped(view, inputs, THX_DIMS(-1, resumes ? 1 : BATCH, EMBEDDING)),
                  (const THXTensor *const *)weight, LSTM_PARAMETERS, resumes ? h : NULL, resumes ? c : NULL,
                  TH_CELL_LSTM, 1, false, 0, why == TRAINING, false, NULL, 0));
    if (why == TRAINING) {
        check(THX_empty(kept, THX_DIMS(WINDOW * BATCH, UNITS), THX_FLOAT, THX_DEFAULT_DEVICE));
        check(THX_bernoulli(kept, 1 - DROPOUT));
        check(THX_mul(features, reshaped(view, outputs, THX_DIMS(-1, UNITS)), kept));
    } else {
        check(THX_mul_scalar(features, reshaped(view, outputs, THX_DIMS(-1, UNITS)), 1 - DROPOUT));
    }
    check(THX_mm(logits, features, transposed(view, weight[WEIGHT_OUT])));
}

/* It waits for the device. */
static double total_loss(void)
{
    double total = 0;
    check(THX_cross_entropy(loss, logits, targets, THX_REDUCE_SUM, NO_TARGET));
    check(THXTensor_item(&total, loss));
    return total;
}

static void backward(void)
{
    check(THX_cross_entropy_backward(grad_logits, NULL, logits, targets, THX_REDUCE_SUM, NO_TARGET));
    check(THX_mm(gradient[WEIGHT_OUT], transposed(view, grad_logits), features));
    check(THX_mm(grad_features, grad_logits, weight[WEIGHT_OUT]));
    check(THX_mul(grad_features, grad_features, kept));
    check(THX_rnn_backward(
        grad_inputs, NULL, NULL, gradient, reshaped(&view[0], grad_features, THX_DIMS(WINDOW, BATCH, UNITS)), NULL,
        NULL, reserve, reshaped(&view[1], inputs, THX_DIMS(WINDOW, BATCH, EMBEDDING)), (const THXTensor *const *)weight,
        LSTM_PARAMETERS, TH_CELL_LSTM, 1, false, 0, false, NULL, 0));
    check(THX_fill(gradient[EMBED], 0));
    check(THX_index_add(gradient[EMBED], 0, tokens, reshaped(view, grad_inputs, THX_DIMS(-1, EMBEDDING))));
}

/* A step of Adam, with weight decay. */
static void update(int64_t step, double rate)
{
    const double keep = 0.9, keep_square = 0.99;
    const double correction =
        (1 - keep) / (1 - pow(keep, (double)step)) * sqrt((1 - pow(keep_square, (double)step)) / (1 - keep_square));
    check(THX_add_scaled(momentum, gradients, momentum, keep));
    check(THX_mul(gradients, gradients, gradients));
    check(THX_add_scaled(variance, gradients, variance, keep_square));
    check(THX_sqrt(gradients, variance));
    check(THX_add_scalar(gradients, gradients, 1e-3));
    check(THX_div(gradients, momentum, gradients));
    check(THX_mul_scalar(weights, weights, 1 - rate * DECAY));
    check(THX_add_scaled(weights, weights, gradients, -rate * correction));
}

static void train(const text *t, int64_t steps)
{
    const int64_t period = THMax(steps / REPORTS, 1);
    int64_t starts[BATCH];
    THXTensor *places = NULL;
    check(THXTensor_wrap(&places, starts, THX_LONG, THX_DIMS(BATCH), NULL, THX_CPU, NULL, NULL));
    double since = seconds();
    for (int64_t step = 1; step <= steps; step++) {
        check(THX_random(places, 0, t->training_length - WINDOW));
        load_batch(t, starts, WINDOW);
        forward(TRAINING);
        if (step % period == 0) {
            const double mean = total_loss() / (WINDOW * BATCH), now = seconds();
            printf("step %5lld of %lld   loss %.3f   %9.0f characters a second\n", (long long)step, (long long)steps,
                   mean, (double)period * WINDOW * BATCH / (now - since));
            since = now;
        }
        backward();
        update(step, RATE * (double)(steps - step + 1) / (double)steps);
    }
    THXTensor_free(places);
}

/* Windows overlap by half, so that each held-out character is scored once, after at least half a window of context. */
static double held_out_loss(const text *t)
{
    enum { SCORED = WINDOW / 2 };
    double total = 0;
    for (int64_t first = t->training_length; first < t->length;) {
        int64_t starts[BATCH];
        for (int b = 0; b < BATCH; b++, first += SCORED)
            starts[b] = first - 1 - (WINDOW - SCORED);
        load_batch(t, starts, SCORED);
        forward(TESTING);
        total += total_loss();
    }
    return total / (double)(t->length - t->training_length);
}

static void print_sample(const text *t)
{
    double drawn = t->tokens[t->training_length];
    THXTensor_clear(h);
    THXTensor_clear(c);
    for (int i = 0; i < SAMPLE_LENGTH; i++) {
        check(THX_full(tokens, THX_DIMS(1), drawn, THX_LONG, THX_DEFAULT_DEVICE));
        forward(SAMPLING);
        check(THX_softmax(logits, logits, 1, THX_AUTO));
        check(THX_multinomial(targets, logits, 1, true));
        check(THXTensor_item(&drawn, targets));
        print_token(t, (int64_t)drawn);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    const int64_t asked_steps = steps_asked_for(argc, argv);
    const text t = read_text(argv[1]);
    setvbuf(stdout, NULL, _IOLBF, 0);

    check(THXSetDevice(THXGetNumGPUs() > 0 ? THX_CUDA : THX_CPU));
    check(THXManualSeed(1));
    make_model(t.vocabulary);
    printf("device: %s\n%lld bytes of %d kinds, %lld parameters\n", THXGetDevice() == THX_CPU ? "cpu" : "cuda",
           (long long)t.length, t.vocabulary, (long long)THXTensor_numel(weights));

    train(&t, asked_steps ? asked_steps : THMin(MOST_STEPS, 20 + EPOCHS * t.training_length / (WINDOW * BATCH)));
    print_held_out_loss(held_out_loss(&t), &t);
    print_sample(&t);
    free(t.tokens);
    return 0;
}
