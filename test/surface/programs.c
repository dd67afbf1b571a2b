/* Each allocation fails in turn while a program is loaded or recorded, run and printed. */
#include "surface/surface.h"

#if IN_THX
#include "THX/support/tensors.h"
#include "support/files.h"

// clang-format off
#define TENSOR(name) "{'as_tensor':{'name':'" name "'}}"
#define ARGUMENT(name, value) "{'name':'" name "','arg':" value "}"
#define LAYOUT(size) "{'dtype':7,'sizes':[" size "],'strides':[{'as_int':1}],'storage_offset':{'as_int':0}}"
/* x.square() * w, with ' for " and ` for '. */
static const char *const entries[][2] = {
    {"m/archive_format", "pt2"},
    {"m/archive_version", "0"},
    {"m/data/weights/0", "ABCDABCD"},
    {"m/data/constants/model_constants_config.json", "{}"},
    {"m/data/weights/model_weights_config.json",
     "{'config':{'w':{'path_name':'0','use_pickle':false,'tensor_meta':" LAYOUT("{'as_int':1}") "}}}"},
    {"m/models/model.json",
     "{'schema_version':{'major':8},'guards_code':['L[`x`].size()[0] % 2 == 0'],'graph_module':{'signature':{"
     "'input_specs':[{'parameter':{'parameter_name':'w'}},{'user_input':{'arg':" TENSOR("x") "}}],'output_specs':[{}]},"
     "'graph':{'inputs':[" TENSOR("w") "," TENSOR("x") "],'outputs':[" TENSOR("z") "],"
     "'tensor_values':{'x':" LAYOUT("{'as_expr':{'expr_str':'Symbol(`s0`)'}}") "},'nodes':["
     "{'target':'torch.ops.aten.square.default','inputs':[" ARGUMENT("self", TENSOR("x")) "],"
     "'outputs':[" TENSOR("y") "]},"
     "{'target':'torch.ops.aten.mul.Tensor','inputs':[" ARGUMENT("self", TENSOR("y")) "," ARGUMENT("other", TENSOR("w"))
     "],'outputs':[" TENSOR("z") "]}]}}}"},
};
// clang-format on

static void put(FILE *file, const uint16_t *words, int count)
{
    ck_assert(fwrite(words, sizeof *words, count, file) == (size_t)count);
}
#define PUT(...) put(file, (uint16_t[]){__VA_ARGS__}, TH_COUNT_OF(((uint16_t[]){__VA_ARGS__})))

/* A zip archive without checksums, which PyTorch can write too. */
static void write_model(const char *path)
{
    FILE *file = fopen(path, "w");
    uint16_t starts[TH_COUNT_OF(entries)];
    for (int i = 0; i < TH_COUNT_OF(entries); i++) {
        const uint16_t size = strlen(entries[i][1]);
        starts[i] = ftell(file);
        PUT(0x4b50, 0x0403, 10, 0, 0, 0, 33, 0, 0, size, 0, size, 0, strlen(entries[i][0]), 0);
        fputs(entries[i][0], file);
        for (const char *c = entries[i][1]; *c; c++)
            fputc(*c == '\'' ? '"' : *c == '`' ? '\'' : *c, file);
    }
    const uint16_t directory = ftell(file);
    for (int i = 0; i < TH_COUNT_OF(entries); i++) {
        const uint16_t size = strlen(entries[i][1]);
        PUT(0x4b50, 0x0201, 10, 10, 0, 0, 0, 33, 0, 0, size, 0, size, 0, strlen(entries[i][0]), 0, 0, 0, 0, 0, 0,
            starts[i], 0);
        fputs(entries[i][0], file);
    }
    PUT(0x4b50, 0x0605, 0, 0, TH_COUNT_OF(entries), TH_COUNT_OF(entries), ftell(file) - directory, 0, directory, 0, 0);
    ck_assert_int_eq(fclose(file), 0);
}

/* Loads the model, records a run of it with a step more, and replays that. */
static THStatus attempt(const char *path, THXTensor *x, bool uses_graphs)
{
    THXProgram *model = NULL, *recorded = NULL;
    THXScope *s = THXScope_new();
    THXTensor *y = thx_new(s), *outputs[3] = {0};
    char *text = NULL, *prepared = NULL;
    begin_failures();
    if (THXScope_check(s, THXProgram_load(&model, path, device)) &&
        THXScope_check(s, THXProgram_beginRecording(NULL, &x, 1))) {
        THXScope_check(s, THXProgram_run(model, &y, 1, NULL, &x, 1));
        y = thx_div(s, thx_cat(s, (THXTensor *[]){y, y}, 2, 0), THXProgram_weight(model, 0));
        THXScope_check(s, THXProgram_endRecording(y ? &recorded : NULL, NULL, &y, 1));
    }
    THXProgram_useGraphs(recorded, uses_graphs);
    for (int i = 0; i < 3 && THXScope_status(s) == TH_OK; i++)
        THXScope_check(s, THXProgram_run(recorded, &outputs[i], 1, NULL, &x, 1));
    if (THXScope_status(s) == TH_OK)
        THXScope_check(s, THXProgram_format(&text, model, true));
    if (THXScope_status(s) == TH_OK)
        THXScope_check(s, THXProgram_formatPrepared(&prepared, recorded, NULL, &x, 1));
    end_failures();
    const THStatus status = THXScope_status(s);
    ck_assert_msg(status == TH_OK || status == TH_NO_MEMORY, "%s", THXScope_error(s));
    for (int i = 0; i < 3; i++) {
        if (outputs[i])
            ASSERT_X_IS(EVAL(clone, outputs[i]), THX_FLOAT, SHAPE(4), 1, 4, 1, 4);
        THXTensor_free(outputs[i]);
    }
    THFree(text);
    THFree(prepared);
    THXProgram_free(recorded);
    THXProgram_free(model);
    THXScope_free(s);
    return status;
}

/* THC keeps its record of a freed graph until it next looks at those, so leaks are counted without graphs. */
static void fail_each_allocation(bool uses_graphs)
{
    const char *path = new_path();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2);
    int failures = 0;
    write_model(path);
    watch_allocations();
    OK(attempt(path, x, uses_graphs));
    watch_allocations(); /* forgets what is made on first use and kept */
    for (int lastingly = 0; lastingly < 2; lastingly++) {
        for (int n = 1; n == 1 || failure_was_reached(); n++) {
            plan_failure(n, lastingly);
            failures += attempt(path, x, uses_graphs) != TH_OK;
            ck_assert_msg(uses_graphs || blocks_held() == 0, "failing allocation %d leaked %d blocks", n,
                          blocks_held());
        }
    }
    plan_failure(0, false);
    ck_assert_int_gt(failures, 0);
}

THX_TEST(a_program_survives_every_failed_allocation)
{
    fail_each_allocation(false);
    if (device != THX_CPU)
        fail_each_allocation(true);
}

/* It has something for each pass, and for the patterns that make values of their own. */
static THXTensor *prepared_well(THXScope *s, THXTensor *x, THXTensor *filters, THXTensor *one)
{
    THXTensor *y = thx_conv2d(s, x, filters, NULL, NULL, 0, NULL, 0, NULL, 0, 1), *halves[2];
    y = thx_native_batch_norm_no_training(s, y, NULL, NULL, one, one, 0.1, 1e-5).result;
    THXTensor *angle = thx_ones(s, THX_DIMS(1), THX_FLOAT, device),
              *angles = thx_cat(s, (THXTensor *[]){angle, angle}, 2, 0);
    thx_chunk(s, halves, 2, y, 2, -1);
    THXTensor *turned = thx_cat(s, (THXTensor *[]){thx_neg(s, halves[1]), halves[0]}, 2, -1);
    y = thx_add(s, thx_mul(s, y, thx_cos(s, angles)), thx_mul(s, turned, thx_sin(s, angles)));
    THXTensor *mask = thx_tril(s, thx_ones(s, THX_DIMS(2, 2), THX_BOOL, device), 0);
    y = thx_scaled_dot_product_attention(s, y, thx_clone(s, y), y, mask, 0, false, false);
    return thx_amax(s, thx_neg(s, thx_abs(s, thx_expand(s, y, THX_DIMS(1024, 1, 2, 2)))), THX_DIMS(0), true);
}

static THXProgram *recorded_well(THXScope *s, THXTensor *x, THXTensor **want)
{
    THXTensor *filters = X_OF(THX_FLOAT, SHAPE(1, 1, 1, 1), 2), *one = X_VECTOR(THX_FLOAT, 1);
    THXProgram *program = NULL;
    OK(THXProgram_beginRecording(NULL, &x, 1));
    *want = prepared_well(s, x, filters, one);
    OK(THXProgram_endRecording(&program, NULL, want, 1));
    return program;
}

THX_TEST(the_passes_survive_every_failed_allocation)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_OF(THX_FLOAT, SHAPE(1, 1, 2, 2), 1, 2, 3, 4), *got = x_fresh(), *want = NULL;
    THXProgram *program = recorded_well(s, x, &want);
    THXProgram_useGraphs(program, false);
    for (int n = 0; n <= 1 || failure_was_reached(); n++) { /* the first round makes what is kept for good */
        THXProgram_usePasses(program, THX_DEFAULT_PASSES | THX_PASS_FREEZE);
        watch_allocations();
        plan_failure(n, n % 2);
        begin_failures();
        THStatus status = TH_OK;
        for (int round = 0; round < 2 && status == TH_OK; round++)
            status = THXProgram_run(program, &got, 1, NULL, &x, 1);
        end_failures();
        ck_assert_msg(status == TH_OK || status == TH_NO_MEMORY, "%s", THLastError());
        OK(THXProgram_run(program, &got, 1, NULL, &x, 1));
        const int64_t mark = THXScope_mark(s);
        ck_assert(thx_item(s, thx_dist(s, got, want, 2)) < 1e-4);
        THXScope_rewind(s, mark, NULL);
        THXProgram_usePasses(program, 0);
        ck_assert_msg(n == 0 || blocks_held() == 0, "failing allocation %d leaked", n);
    }
    plan_failure(0, false);
    THXProgram_free(program);
    THXScope_free(s);
}

static bool is_plain(THXProgram *program, THXTensor *x)
{
    char *text = NULL;
    OK(THXProgram_formatPrepared(&text, program, NULL, &x, 1));
    const bool has_parts = strstr(text, "batch_norm");
    THFree(text);
    return has_parts;
}

/* The failure is in the passes, or if they have run in the capture. */
static void fall_back(bool is_prepared)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_OF(THX_FLOAT, SHAPE(1, 1, 2, 2), 1, 2, 3, 4), *got = x_fresh(), *want = NULL;
    THXProgram *program = recorded_well(s, x, &want);
    int plain_runs = 0;
    for (int n = 1; n == 1 || failure_was_reached(); n++) {
        THXProgram_usePasses(program, THX_DEFAULT_PASSES | THX_PASS_FREEZE);
        OK(THXProgram_run(program, &got, 1, NULL, &x, 1));
        ck_assert(!is_prepared || !is_plain(program, x));
        OK(THX_zero(got));
        const int64_t launches = THXProgram_launchCount(program), mark = THXScope_mark(s);
        watch_allocations();
        plan_failure(n, false);
        begin_failures();
        const THStatus status = THXProgram_run(program, &got, 1, NULL, &x, 1);
        end_failures();
        ck_assert_msg(status == TH_OK || (status == TH_NO_MEMORY && !is_plain(program, x)), "%s", THLastError());
        ck_assert(status != TH_OK || thx_item(s, thx_dist(s, got, want, 2)) < 1e-4);
        if (is_plain(program, x)) {
            ck_assert_int_eq(THXProgram_launchCount(program) - launches, device != THX_CPU);
            plain_runs++;
        }
        THXScope_rewind(s, mark, NULL);
    }
    plan_failure(0, false);
    ck_assert_int_gt(plain_runs, 0);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_run_is_plain_if_preparing_or_capturing_fails)
{
    fall_back(false);
    if (device != THX_CPU)
        fall_back(true);
}
#endif
