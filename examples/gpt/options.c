#include "options.h"

#include <getopt.h>

#include "../chat/settings.h"

static const char usage[] =
    "usage: gpt FOLDER TEXT OUT [OPTION...]\n"
    "       gpt --time [FOLDER] [OPTION...]\n"
    "Trains the GPT-2 in FOLDER on the file TEXT, and saves it in the folder OUT. It goes on from a checkpoint there.\n"
    "  --scratch         start from random weights; FOLDER gives only the tokenizer and the sizes\n"
    "  --layers N, --heads N, --width N\n"
    "                    the same with other sizes\n"
    "  --steps N         in all (100)\n"
    "  --batch N         windows in a step, over all ranks (4)\n"
    "  --shard           have each rank keep only its part of the optimiser's state\n"
    "  --length N        tokens in a window (128)\n"
    "  --rate R          the highest learning rate (1e-4, or 6e-4 from scratch)\n"
    "  --decay D         of the matrices (0.1)\n"
    "  --dropout P       (0)\n"
    "  --type TYPE       of the products: float32, bfloat16 or float16 (bfloat16 on a GPU, else float32)\n"
    "  --device DEVICE   cpu or cuda (cuda if there is a GPU)\n"
    "  --report-every N  steps between lines of progress (10)\n"
    "  --save-every N    steps between checkpoints (500)\n"
    "  --sample N        tokens to write before and after (40)\n"
    "  --seed N          (1)\n"
    "  --op-by-op        do not record a step as a program, as is otherwise done for one GPU\n"
    "  --time            time the steps on random tokens and weights, by default of GPT-2 124M\n";

static double number_from(const char *option, double least, double most)
{
    char *end;
    const double number = strtod(optarg, &end);
    if (end == optarg || *end || !(number >= least && number <= most))
        die("--%s needs a number from %.10g to %.10g, not '%s'", option, least, most, optarg);
    return number;
}

static int whole_from(const char *option, int least)
{
    const double number = number_from(option, least, 1 << 24);
    if (number != floor(number))
        die("--%s needs a whole number, not '%s'", option, optarg);
    return (int)number;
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

options read_options(int argc, char **argv)
{
    // clang-format off
    static const struct option known[] = {
        {"scratch", no_argument, NULL, 'z'},          {"time", no_argument, NULL, 't'},
        {"layers", required_argument, NULL, 'L'},     {"heads", required_argument, NULL, 'H'},
        {"width", required_argument, NULL, 'W'},      {"steps", required_argument, NULL, 'n'},
        {"batch", required_argument, NULL, 'b'},      {"length", required_argument, NULL, 'l'},
        {"rate", required_argument, NULL, 'r'},       {"decay", required_argument, NULL, 'w'},
        {"dropout", required_argument, NULL, 'p'},    {"type", required_argument, NULL, 'y'},
        {"device", required_argument, NULL, 'd'},     {"report-every", required_argument, NULL, 'R'},
        {"save-every", required_argument, NULL, 'S'}, {"sample", required_argument, NULL, 'a'},
        {"seed", required_argument, NULL, 's'},       {"shard", no_argument, NULL, 'x'},
        {"op-by-op", no_argument, NULL, 'o'},         {"help", no_argument, NULL, 'h'},
        {0}};
    options o = {.steps = 100, .batch = 4, .length = 128, .report_every = 10, .save_every = 500, .sample = 40,
                 .seed = 1, .rate = -1, .decay = 0.1, .device = THX_DEFAULT_DEVICE};
    THXType type = THX_AUTO;
    for (int option, at = 0; (option = getopt_long(argc, argv, "h", known, &at)) != -1;) {
        const char *name = known[at].name;
        switch (option) {
        case 'z': o.scratch = true; break;
        case 'x': o.shard = true; break;
        case 'o': o.op_by_op = true; break;
        case 't': o.time = true; break;
        case 'L': o.layers = whole_from(name, 1); break;
        case 'H': o.heads = whole_from(name, 1); break;
        case 'W': o.width = whole_from(name, 1); break;
        case 'n': o.steps = whole_from(name, 1); break;
        case 'b': o.batch = whole_from(name, 1); break;
        case 'l': o.length = whole_from(name, 1); break;
        case 'R': o.report_every = whole_from(name, 1); break;
        case 'S': o.save_every = whole_from(name, 1); break;
        case 'a': o.sample = whole_from(name, 0); break;
        case 's': o.seed = whole_from(name, 0); break;
        case 'r': o.rate = number_from(name, 0, 1); break;
        case 'w': o.decay = number_from(name, 0, 100); break;
        case 'p': o.dropout = number_from(name, 0, 0.99); break;
        case 'y': type = type_argument(); break;
        case 'd': o.device = device_argument(); break;
        default: fputs(usage, option == 'h' ? stdout : stderr); exit(option == 'h' ? 0 : 2);
        }
    }
    // clang-format on
    if (o.time ? argc - optind > 1 : argc - optind != 3) {
        fputs(usage, stderr);
        exit(2);
    }
    o.folder = argv[optind];
    o.text = o.time ? NULL : argv[optind + 1];
    o.out = o.time ? NULL : argv[optind + 2];
    o.scratch |= o.time || o.layers || o.heads || o.width;
    if (o.rate < 0)
        o.rate = o.scratch ? 6e-4 : 1e-4;
    if (o.device == THX_DEFAULT_DEVICE)
        o.device = THXGetNumGPUs() > 0 ? THX_CUDA : THX_CPU;
    if (type == THX_AUTO)
        type = o.device == THX_CPU ? THX_FLOAT : THX_BFLOAT16;
    o.autocast = type == THX_FLOAT ? THX_AUTO : type;
    return o;
}
