/* Runs a model that Torch7 saved, on the CPU or the GPU, without Lua. nn_layers.h has the layers. */
#include <ctype.h>
#include <getopt.h>

#include "nn_layers.h"

static const char usage[] =
    "usage: run_t7 [--gpu] [--double] [--path PATH] [--save OUTPUT.t7] MODEL.t7 INPUT\n"
    "  INPUT   a .t7 file with a tensor or a table of them, or sizes for a random one: 1x3x32x32\n"
    "  --path  where the model is in its file, such as modules[1]\n";

enum { MAX_DEPTH = 100 };

static THXType type = THX_FLOAT;
static int device = THX_CPU;

/* The layer that is running, for messages. */
static struct {
    const char *class;
    int depth, index[MAX_DEPTH];
} running;

static void fail(const char *format, ...)
{
    fputs("run_t7: ", stderr);
    for (int d = 0; d < running.depth; d++)
        fprintf(stderr, "modules[%d]%s", running.index[d] + 1, d + 1 < running.depth ? "." : ", ");
    for (const char *c = running.class; c && *c; c++)
        fputc(isprint((unsigned char)*c) ? *c : '?', stderr);
    fputs(running.class ? ": " : "", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

static void on_error(const char *message, void *data TH_UNUSED)
{
    fail("%s", message);
}

static void on_bad_argument(int position TH_UNUSED, const char *message, void *data)
{
    on_error(message, data);
}

static void check(THStatus status)
{
    if (status != TH_OK)
        fail("%s", THLastError());
}

/* Every tensor and table of the run. */
static struct kept {
    struct kept *older;
    THXTensor *handle;
    activity items[];
} * newest;

static struct kept *new_kept(int64_t item_count)
{
    struct kept *k =
        item_count >= 0 && item_count <= INT_MAX ? calloc(1, sizeof *k + item_count * sizeof(activity)) : NULL;
    if (!k)
        fail("cannot make a table of %lld", (long long)item_count);
    k->older = newest;
    return newest = k;
}

static THXTensor *keep(THXTensor *handle)
{
    return new_kept(0)->handle = handle;
}

static activity new_table(int64_t count)
{
    return (activity){.count = (int)count, .items = new_kept(count)->items};
}

static void free_kept(void)
{
    for (struct kept *older = NULL; newest; newest = older) {
        older = newest->older;
        THXTensor_free(newest->handle);
        free(newest);
    }
}

/* Between the files and THX */

static THXTensor *to_tensor(const THT7Value *value)
{
    if (!value)
        return NULL;
    THDoubleTensor *typed = THDoubleTensor_newFromT7(value);
    THXTensor *shared = NULL;
    check(THXTensor_fromTyped(&shared, typed, THX_DOUBLE, NULL));
    THXTensor *converted = OP(to, shared, type, device);
    THXTensor_free(shared);
    THDoubleTensor_free(typed);
    return converted;
}

static const THT7Value *list_item(const THT7Value *list, int index)
{
    char path[16];
    snprintf(path, sizeof path, "[%d]", index + 1);
    return THT7_find(list, path);
}

static activity to_activity(const THT7Value *value, int depth)
{
    if (THT7_kind(value) == TH_T7_TENSOR)
        return (activity){.tensor = to_tensor(value)};
    if (THT7_kind(value) != TH_T7_TABLE || depth == MAX_DEPTH)
        fail("the input is not a tensor or a list of them");
    const activity table = new_table(THT7_count(value));
    for (int i = 0; i < table.count; i++)
        table.items[i] = to_activity(list_item(value, i), depth + 1);
    return table;
}

static activity read_input(const char *argument)
{
    if (argument[strspn(argument, "0123456789x")] != '\0') {
        THT7 *file = THT7_load(argument);
        const activity input = to_activity(THT7_root(file), 0);
        THT7_free(file);
        return input;
    }
    int64_t sizes[25];
    int rank = 0;
    for (char *rest = (char *)argument; *rest && rank < 25; rest += *rest == 'x')
        sizes[rank++] = strtoll(rest, &rest, 10);
    check(THXManualSeed(0));
    return (activity){.tensor = OP(to, OP(rand, sizes, rank, type, THX_CPU), type, device)};
}

static THT7Value *to_value(THT7 *file, activity a)
{
    if (a.tensor) {
        void *typed = NULL;
        check(THXTensor_toTyped(&typed, OP(to, a.tensor, THX_DOUBLE, THX_CPU)));
        THT7Value *value = THDoubleTensor_toT7(file, typed);
        THDoubleTensor_free(typed);
        return value;
    }
    THT7Value *list = THT7_newTable(file);
    for (int i = 0; i < a.count; i++)
        THT7_append(file, list, to_value(file, a.items[i]));
    return list;
}

static void print(activity a)
{
    if (a.tensor)
        check(THXTensor_print(a.tensor));
    for (int i = 0; i < a.count; i++)
        print(a.items[i]);
}

/* Running */

static activity forward(module m, activity input)
{
    const char *container = running.class, *class = running.class = THT7_className(m);
    if (THT7_kind(m) != TH_T7_OBJECT)
        fail("there is no nn module here; t7dump lists the file, and --path names a part of it");
    const int prefix = strncmp(class, "nn.", 3) == 0 ? 3 : strncmp(class, "cudnn.", 6) == 0 ? 6 : 0;
    const activity output = run_layer(class + prefix, m, input);
    running.class = container;
    return output;
}

static activity forward_child(module container, int index, activity input)
{
    if (running.depth == MAX_DEPTH)
        fail("containers nest more than %d deep", MAX_DEPTH);
    running.index[running.depth++] = index;
    const activity output = forward(list_item(THT7_find(container, "modules"), index), input);
    running.depth--;
    return output;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"gpu", no_argument, NULL, 'g'},        {"double", no_argument, NULL, 'd'},
        {"path", required_argument, NULL, 'p'}, {"save", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},       {0}};
    const char *path = "", *save = NULL;
    int option = 0;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?' && option != 'h') {
        device = option == 'g' ? THX_CUDA : device;
        type = option == 'd' ? THX_DOUBLE : type;
        path = option == 'p' ? optarg : path;
        save = option == 's' ? optarg : save;
    }
    if (option != -1 || optind != argc - 2) {
        fputs(usage, option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : 2;
    }

    THSetDefaultErrorHandler(on_error, NULL);
    THSetDefaultArgErrorHandler(on_bad_argument, NULL);
    THT7 *file = THT7_load(argv[optind]);
    const activity output = forward(THT7_find(THT7_root(file), path), read_input(argv[optind + 1]));
    if (save)
        THT7_save(to_value(file, output), save, 0);
    else
        print(output);
    free_kept();
    THT7_free(file);
    return 0;
}
