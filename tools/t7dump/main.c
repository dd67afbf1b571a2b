#include <err.h>
#include <getopt.h>
#include <sys/stat.h>

#include "t7dump.h"

static const char usage[] = "usage: t7dump [--safetensors OUT] FILE\n";
static const char help[] = "\n"
                           "Prints every value of a Torch7 .t7 file with its path, and each tensor with its class,\n"
                           "size and sum. It needs no Lua and no GPU, and runs nothing that the file holds.\n"
                           "\n"
                           "  --safetensors OUT  also export the tensors to OUT, named by their paths\n"
                           "  -h, --help         print this text\n"
                           "\n"
                           "The exit status is 1 if a file cannot be read or written, and 2 for a bad command line.\n";

/* The library says "function: problem at source:line", of which only the problem helps here. */
static void fail(const char *message, void *data TH_UNUSED)
{
    const char *start = strstr(message, ": "), *end = NULL;
    start = start ? start + 2 : message;
    for (const char *at = start; (at = strstr(at, " at ")); at++)
        end = at;
    errx(1, "%.*s", end ? (int)(end - start) : (int)strlen(start), start);
}

static void dump(const char *input, const char *output)
{
    THSetDefaultErrorHandler(fail, NULL);
    THT7 *t7 = THT7_load(input);
    struct stat in, out;
    if (stat(input, &in) != 0)
        err(1, "cannot examine <%s>", input);
    if (output && stat(output, &out) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        errx(1, "the export would overwrite <%s>", input);

    const int64_t budget = (1 << 27) + 64 * (int64_t)in.st_size;
    node *tree = tree_of(THT7_root(t7));
    if (output)
        export_safetensors(output, tree, budget);
    print_tree(stdout, tree, budget);
    free_tree(tree);
    THT7_free(t7);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"safetensors", required_argument, NULL, 's'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *output = NULL;
    int option = 0;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 's')
        output = optarg;
    if (option == 'h') {
        printf("%s%s", usage, help);
    } else if (option == -1 && optind == argc - 1) {
        dump(argv[optind], output);
    } else {
        fputs(usage, stderr);
        return 2;
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        err(1, "cannot write the listing");
    return 0;
}
