/* Runs a model from torch.export on the tensors of a safetensors file. It uses only THX's public functions. */
#include <THX/THX.h>
#include <err.h>
#include <getopt.h>
#include <sys/stat.h>
#include <time.h>

static const char usage[] = "usage: pt2run MODEL.pt2 INPUTS.safetensors [OUTPUTS.safetensors] [OPTION...]\n"
                            "       pt2run MODEL.pt2 --describe [--calls]\n";
static const char help[] =
    "\n"
    "Runs a model that torch.export.save wrote. Inputs go by the model's names for them. The outputs\n"
    "are saved as 0, 1, ..., with their names as metadata, or without OUTPUTS are printed.\n"
    "\n"
    "  --device cpu|N  run on the CPU, which is the default, or on that GPU\n"
    "  --describe      list the inputs, outputs and weights\n"
    "  --calls         list each call too; with INPUTS, as the passes leave them\n"
    "  --no-graphs     on a GPU, make each call in place of launching a CUDA graph\n"
    "  --passes LIST   none, or some of simplify,fold,fuse,layout,generate,reuse,freeze; by default all\n"
    "  --runs N        give the outputs of run N; the passes apply from the second\n"
    "  --profile       print the time that each op takes\n"
    "  --time          end with {\"ms\": the median time of a warm run}, and give the last run's outputs\n"
    "  -h, --help      print this text\n"
    "\n"
    "The exit status is 1 if the model cannot be run, and 2 for a bad command line.\n";

typedef struct {
    THXProgram *program;
    int device, passes, runs, input_count, output_count;
    const char **names;
    THXTensor **inputs, **outputs;
} job;

/* The library says "function: problem", of which only the problem helps here. */
static void must(THStatus status)
{
    const char *colon = strstr(THLastError(), ": ");
    if (status != TH_OK)
        errx(1, "%s", colon ? colon + 2 : THLastError());
}

static void *zeros(int count, size_t item_bytes)
{
    void *memory = calloc(count + 1, item_bytes);
    if (!memory)
        errx(1, "out of memory");
    return memory;
}

static void print_and_free(char *text)
{
    fputs(text, stdout);
    THFree(text);
}

static void run(const job *j)
{
    for (int i = 0; i < j->output_count; i++)
        THXTensor_clear(j->outputs[i]);
    must(THXProgram_run(j->program, j->outputs, j->output_count, j->names, j->inputs, j->input_count));
}

static double milliseconds_each(const job *j, int runs)
{
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int i = 0; i < runs; i++)
        run(j);
    must(THXSynchronize(j->device));
    clock_gettime(CLOCK_MONOTONIC, &ended);
    return (1e3 * (double)(ended.tv_sec - began.tv_sec) + 1e-6 * (double)(ended.tv_nsec - began.tv_nsec)) / runs;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of five rounds, each of a tenth of a second or one run. */
static double warm_milliseconds(const job *j)
{
    double rounds[5];
    milliseconds_each(j, 3);
    const int runs = 1 + (int)(100 / (milliseconds_each(j, 1) + 1e-3));
    for (int i = 0; i < 5; i++)
        rounds[i] = milliseconds_each(j, runs);
    qsort(rounds, 5, sizeof *rounds, ascending);
    return rounds[2];
}

static void save_outputs(const job *j, const char *path)
{
    char(*numbers)[12] = zeros(j->output_count, sizeof *numbers);
    const char **names = zeros(j->output_count, sizeof *names), **notes = zeros(2 * j->output_count, sizeof *notes);
    for (int i = 0; i < j->output_count; i++) {
        snprintf(numbers[i], sizeof numbers[i], "%d", i);
        names[i] = notes[2 * i] = numbers[i];
        notes[2 * i + 1] = THXProgram_outputName(j->program, i);
    }
    must(THXSafetensors_save(path, names, j->outputs, j->output_count, notes));
    free(numbers);
    free(names);
    free(notes);
}

static void run_on_file(job *j, const char *input_path, const char *output_path, bool lists, bool profiles, bool times)
{
    THXSafetensors *file = NULL;
    must(THXSafetensors_open(&file, input_path));
    while (THXSafetensors_name(file, j->input_count))
        j->input_count++;
    while (THXProgram_outputName(j->program, j->output_count))
        j->output_count++;
    j->names = zeros(j->input_count, sizeof *j->names);
    j->inputs = zeros(j->input_count, sizeof(void *));
    j->outputs = zeros(j->output_count, sizeof(void *));
    for (int i = 0; i < j->input_count; i++) {
        j->names[i] = THXSafetensors_name(file, i);
        must(THXSafetensors_get(&j->inputs[i], file, j->names[i], THX_AUTO, j->device));
    }

    for (int i = 0; i < j->runs; i++)
        run(j);
    const double milliseconds = times ? warm_milliseconds(j) : 0;
    must(THXSynchronize(j->device));
    if (lists) {
        char *text = NULL;
        must(THXProgram_formatPrepared(&text, j->program, j->names, j->inputs, j->input_count));
        print_and_free(text);
    }
    if (output_path)
        save_outputs(j, output_path);
    for (int i = 0; !output_path && !profiles && !times && i < j->output_count; i++) {
        printf("%s:\n", THXProgram_outputName(j->program, i));
        must(THXTensor_print(j->outputs[i]));
    }
    if (profiles) {
        char *text = NULL;
        run(j); /* prepares the calls */
        must(THXProgram_profile(&text, j->program, j->names, j->inputs, j->input_count));
        print_and_free(text);
    }
    if (times)
        printf("{\"ms\": %.4f}\n", milliseconds);

    for (int i = 0; i < j->input_count; i++)
        THXTensor_free(j->inputs[i]);
    for (int i = 0; i < j->output_count; i++)
        THXTensor_free(j->outputs[i]);
    free(j->names);
    free(j->inputs);
    free(j->outputs);
    THXSafetensors_free(file);
}

static bool read_device(const char *text, int *device)
{
    const size_t digits = strspn(text, "0123456789");
    *device = digits > 0 ? (int)strtol(text, NULL, 10) : THX_CPU;
    return strcmp(text, "cpu") == 0 || (digits > 0 && digits < 5 && !text[digits]);
}

static bool read_passes(char *text, int *passes)
{
    char *const names[] = {"none", "simplify", "fold", "fuse", "layout", "generate", "reuse", "freeze", NULL},
                *value = NULL;
    static const int sets[] = {0,
                               THX_PASS_SIMPLIFY,
                               THX_PASS_FOLD,
                               THX_PASS_FUSE,
                               THX_PASS_LAYOUT,
                               THX_PASS_GENERATE,
                               THX_PASS_REUSE,
                               THX_PASS_FREEZE};
    *passes = 0;
    do {
        const int found = getsubopt(&text, names, &value);
        if (found < 0 || value)
            return false;
        *passes |= sets[found];
    } while (*text);
    return true;
}

static bool read_runs(const char *text, int *runs)
{
    const size_t digits = strspn(text, "0123456789");
    *runs = digits < 10 && !text[digits] ? (int)strtol(text, NULL, 10) : 0;
    return *runs > 0;
}

static void refuse_to_overwrite(const char *output, const char *input)
{
    struct stat in, out;
    if (output && stat(output, &out) == 0 && stat(input, &in) == 0 && in.st_dev == out.st_dev &&
        in.st_ino == out.st_ino)
        errx(1, "the outputs would overwrite <%s>", input);
}

int main(int argc, char **argv)
{
    int describes = 0, lists_calls = 0, profiles = 0, times = 0, no_graphs = 0, option = 0;
    const struct option options[] = {
        {"device", required_argument, NULL, 'd'}, {"describe", no_argument, &describes, 1},
        {"calls", no_argument, &lists_calls, 1},  {"profile", no_argument, &profiles, 1},
        {"time", no_argument, &times, 1},         {"no-graphs", no_argument, &no_graphs, 1},
        {"passes", required_argument, NULL, 'p'}, {"runs", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},         {0}};
    job j = {.device = THX_CPU, .passes = THX_DEFAULT_PASSES | THX_PASS_FREEZE, .runs = 1};
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 0 ||
           (option == 'd' && read_device(optarg, &j.device)) || (option == 'p' && read_passes(optarg, &j.passes)) ||
           (option == 'r' && read_runs(optarg, &j.runs)))
        continue;
    char **files = argv + optind;
    const int count = argc - optind;
    describes |= lists_calls;
    if (option == 'h') {
        printf("%s%s", usage, help);
    } else if (option != -1 || count > 3 || count < (describes && !profiles && !times ? 1 : 2)) {
        fputs(usage, stderr);
        return 2;
    } else {
        for (int i = 0; count == 3 && i < 2; i++)
            refuse_to_overwrite(files[2], files[i]);
        must(THXProgram_load(&j.program, files[0], j.device));
        THXProgram_useGraphs(j.program, !no_graphs);
        THXProgram_usePasses(j.program, j.passes);
        if (describes && !(lists_calls && count > 1)) {
            char *text = NULL;
            must(THXProgram_format(&text, j.program, lists_calls));
            print_and_free(text);
        }
        if (count > 1)
            run_on_file(&j, files[1], files[2], lists_calls, profiles, times);
        THXProgram_free(j.program);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        err(1, "cannot write the listing");
    return 0;
}
