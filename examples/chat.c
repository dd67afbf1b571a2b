/* Talks with a Llama-family model from a Hugging Face folder. The model itself is chat/llama.c. */
#include <getopt.h>
#include <time.h>
#include <unistd.h>

#include "chat/llama.h"
#include "chat/template.h"
#include "chat/tokenizer.h"

static const char usage[] = "usage: chat FOLDER [OPTION...]\n"
                            "Each line of the input is a message to the model in FOLDER.\n"
                            "  --prompt TEXT    answer this alone\n"
                            "  --raw            continue the text as it is, without the chat template\n"
                            "  --tokens N       the most in a reply (512)\n"
                            "  --temperature T  0 always takes the likeliest token (the model's own, or 0.5)\n"
                            "  --type TYPE      float32, bfloat16 or float16 (as stored)\n"
                            "  --device DEVICE  cpu or cuda (cuda if there is a GPU)\n"
                            "  --seed N         for sampling (the time)\n"
                            "  --report         list each reply's tokens and their rate on stderr\n";

typedef struct {
    const char *folder, *prompt;
    bool raw, report;
    int64_t tokens;
    double temperature; /* negative for the model's own */
    THXType type;
    int device;
    uint64_t seed;
} options;

typedef struct {
    options options;
    THXScope *weights, *step;
    llama model;
    tokenizer *tokenizer;
    chat_template template;
    int64_t end_of_turn;
    token_list text; /* all of it; the model has seen the first model.length */
} session;

/* The command line. */

static double number_argument(const char *option, bool whole)
{
    char *end;
    const double number = strtod(optarg, &end);
    if (end == optarg || *end || !(number >= 0 && number < 1e15) || (whole && number != floor(number)))
        die("%s needs a %snumber from 0, not '%s'", option, whole ? "whole " : "", optarg);
    return number;
}

static THXType type_argument(void)
{
    static const char *const names[] = {[THX_FLOAT] = "float32", [THX_BFLOAT16] = "bfloat16", [THX_HALF] = "float16"};
    for (size_t type = 0; type < sizeof names / sizeof *names; type++)
        if (names[type] && strcmp(optarg, names[type]) == 0)
            return type;
    die("--type needs float32, bfloat16 or float16, not '%s'", optarg);
}

static int device_argument(void)
{
    if (strcmp(optarg, "cpu") != 0 && strcmp(optarg, "cuda") != 0)
        die("--device needs cpu or cuda, not '%s'", optarg);
    return strcmp(optarg, "cpu") == 0 ? THX_CPU : THX_CUDA;
}

static options read_options(int argc, char **argv)
{
    // clang-format off
    static const struct option known[] = {
        {"prompt", required_argument, NULL, 'p'},      {"raw", no_argument, NULL, 'r'},
        {"tokens", required_argument, NULL, 'n'},      {"report", no_argument, NULL, 'v'},
        {"temperature", required_argument, NULL, 't'}, {"type", required_argument, NULL, 'y'},
        {"device", required_argument, NULL, 'd'},      {"seed", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},              {0}};
    options o = {.tokens = 512, .temperature = -1, .device = THX_DEFAULT_DEVICE, .seed = time(NULL)};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'p': o.prompt = optarg; break;
        case 'r': o.raw = true; break;
        case 'v': o.report = true; break;
        case 'n': o.tokens = (int64_t)number_argument("--tokens", true); break;
        case 't': o.temperature = number_argument("--temperature", false); break;
        case 's': o.seed = (uint64_t)number_argument("--seed", true); break;
        case 'y': o.type = type_argument(); break;
        case 'd': o.device = device_argument(); break;
        default: fputs(usage, option == 'h' ? stdout : stderr); exit(option == 'h' ? 0 : 2);
        }
    }
    // clang-format on
    if (optind != argc - 1) {
        fputs(usage, stderr);
        exit(2);
    }
    o.folder = argv[optind];
    if (o.device == THX_DEFAULT_DEVICE)
        o.device = THXGetNumGPUs() > 0 ? THX_CUDA : THX_CPU;
    return o;
}

/* Replies. */

static bool is_stop(const session *chat, int64_t token)
{
    bool stops = token == chat->end_of_turn;
    for (int i = 0; i < chat->model.config.stop_count; i++)
        stops |= token == chat->model.config.stops[i];
    return stops;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void report(const token_list *text, int64_t start, double rate)
{
    fputs("\ncontext:", stderr);
    for (int64_t i = 0; i <= text->count; i++) {
        fputs(i == start ? "\nreply:" : "", stderr);
        if (i < text->count)
            fprintf(stderr, " %lld", (long long)text->ids[i]);
    }
    fprintf(stderr, "\ntokens a second: %.2f\n", rate);
}

static void reply(session *chat)
{
    const int64_t start = chat->text.count;
    const int context = chat->model.config.context;
    printer out = {0};
    int64_t steps = 0;
    double since = 0; /* the first step, which reads the prompt, is left out of the rate */
    while (steps < chat->options.tokens && chat->text.count <= context) {
        const int64_t seen = chat->model.length;
        const int64_t token = next_token(chat->step, &chat->model, chat->text.ids + seen, chat->text.count - seen);
        since = steps++ ? since : seconds();
        if (is_stop(chat, token))
            break;
        append_token(&chat->text, token);
        print_token(&out, chat->tokenizer, token);
    }
    finish_printing(&out);
    if (!chat->options.raw || !chat->options.prompt || isatty(STDOUT_FILENO))
        putchar('\n');
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write the reply");
    if (chat->options.report)
        report(&chat->text, start, steps > 1 ? (double)(steps - 1) / (seconds() - since) : 0);
    if (steps < chat->options.tokens && chat->text.count > context)
        die("the model's context of %d tokens is full", context);
}

/* Conversations. A message that is refused leaves one as it was. */

static bool refuse(const char *why)
{
    fprintf(stderr, "chat: %s\n", why);
    return false;
}

static bool add_message(session *chat, const char *message, size_t length)
{
    if (chat->options.raw) {
        chat->text.count = chat->model.length = 0;
        encode_start(chat->tokenizer, &chat->text);
        return encode(chat->tokenizer, message, length, &chat->text);
    }
    const chat_template *t = &chat->template;
    const char *lead = chat->text.count == 0 ? t->opening : t->after_reply;
    char *turn = allocate(strlen(lead) + strlen(t->before_message) + length + strlen(t->after_message) + 1, 1);
    const char *end = stpcpy(mempcpy(stpcpy(stpcpy(turn, lead), t->before_message), message, length), t->after_message);
    const bool encoded = encode(chat->tokenizer, turn, end - turn, &chat->text);
    free(turn);
    return encoded;
}

static bool answer(session *chat, const char *message, size_t length)
{
    const int64_t before = chat->text.count;
    if (!add_message(chat, message, length))
        return refuse("the text is not UTF-8");
    if (chat->text.count == 0)
        return refuse("there is no text to continue");
    if (chat->text.count > chat->model.config.context) {
        fprintf(stderr, "chat: that makes %lld tokens, and the model's context holds %d\n", (long long)chat->text.count,
                chat->model.config.context);
        chat->text.count = before;
        return false;
    }
    reply(chat);
    return true;
}

static bool converse(session *chat)
{
    const bool is_typed = isatty(STDIN_FILENO);
    if (is_typed)
        fprintf(stderr, "%s on the %s. Ctrl-D ends the conversation.\n",
                THXType_name(THXTensor_type(chat->model.embedding)), chat->options.device == THX_CPU ? "CPU" : "GPU");
    char *line = NULL;
    size_t capacity = 0;
    bool answered_all = true;
    for (;;) {
        fputs(is_typed ? "\n> " : "", stderr);
        ssize_t length = getline(&line, &capacity, stdin);
        if (length < 0)
            break;
        while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r'))
            length--;
        if (memchr(line, '\0', length))
            answered_all = refuse("the text has zero bytes, so it may be UTF-16: convert it to UTF-8");
        else if (length > 0)
            answered_all &= answer(chat, line, length);
    }
    fputs(is_typed ? "\n" : "", stderr);
    free(line);
    return answered_all || is_typed;
}

static int64_t only_token(const tokenizer *t, const char *text)
{
    token_list list = {0};
    if (!encode(t, text, strlen(text), &list) || list.count != 1)
        die("the chat_template needs the token %s, which tokenizer.json lacks", text);
    const int64_t token = list.ids[0];
    free(list.ids);
    return token;
}

int main(int argc, char **argv)
{
    static session chat = {.end_of_turn = -1};
    const options o = chat.options = read_options(argc, argv);
    config c = read_config(o.folder);
    c.temperature = o.temperature < 0 ? c.temperature : o.temperature;
    chat.tokenizer = read_tokenizer(o.folder);
    if (!o.raw) {
        chat.template = read_chat_template(o.folder);
        chat.end_of_turn = only_token(chat.tokenizer, chat.template.end_of_turn);
    }
    chat.weights = THXScope_new();
    chat.step = THXScope_new();
    chat.model = load_llama(chat.weights, o.folder, c, o.type, o.device);
    if (!THXScope_check(chat.weights, THXManualSeed(o.seed)))
        die("%s", THXScope_error(chat.weights));
    return !(o.prompt ? answer(&chat, o.prompt, strlen(o.prompt)) : converse(&chat));
}
