/* The test runner: PROGRAM [REGEX] [--except REGEX] [--shard K/N] [--stack KB]. All tests share one process, since a
 * CUDA context is slow to make. --stack runs them on a thread with that much stack, as it gives every later thread. */
#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>

#include "support/fixture.h"

enum { MAX_TESTS = 65536 };
static const TTest *tests[MAX_TESTS];
static char labels[MAX_TESTS][160]; /* of the selected tests, in the order in which they run */
static int test_count, selected, started, skipped;

static _Thread_local jmp_buf resume;
static _Thread_local bool expecting, raised;

#if IN_THC
THCState *state;
#endif

void register_test(const TTest *test)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = test;
}

unsigned long test_seed(void)
{
    const char *seed = getenv("SEED");
    return seed ? strtoul(seed, NULL, 10) : 0;
}

bool on_cuda(void)
{
#if IN_THC
    return strcmp(THCBackendName(), "cuda") == 0;
#else
    return false;
#endif
}

void wait_for_device(void)
{
#if IN_THC
    THCudaSynchronize(state);
#endif
}

void note_skip(const char *reason)
{
    printf("skipped %s: %s\n", labels[started - 1], reason);
    skipped++;
}

static void on_error(const char *message, void *data TH_UNUSED)
{
    if (!expecting)
        ck_abort_msg("unexpected error: %s (SEED=%lu)", message, test_seed());
    expecting = false;
    raised = true;
    longjmp(resume, 1);
}

static void on_argument_error(int position TH_UNUSED, const char *message, void *data)
{
    on_error(message, data);
}

jmp_buf *expect_error(void)
{
    expecting = true;
    raised = false;
    return &resume;
}

void assert_raised(const char *file, int line, const char *fragment)
{
    expecting = false;
    if (!raised || !strstr(THLastError(), fragment))
        ck_abort_msg("%s:%d: expected an error with \"%s\", got %s", file, line, fragment,
                     raised ? THLastError() : "none");
}

static void before_each_test(void)
{
    expecting = false;
    /* An alarm ends the one process that hangs. check's handler would kill the whole process group, make included. */
    (void)signal(SIGALRM, SIG_DFL);
    (void)setlocale(LC_ALL, "C");
    THSetDefaultErrorHandler(on_error, NULL);
    THSetDefaultArgErrorHandler(on_argument_error, NULL);
    THSetErrorMode(TH_ERRORS_RAISE);
    set_up(labels[started++]);
}

static bool is_match(const regex_t *pattern, const char *label)
{
    return regexec(pattern, label, 0, NULL, 0) == 0;
}

static Suite *select_tests(const char *name, const regex_t *pattern, const regex_t *except, long shard, long shards)
{
    Suite *suite = suite_create(name);
    for (int i = 0, matches = 0; i < test_count; i++) {
        const char *file = strrchr(tests[i]->file, '/') + 1;
        snprintf(labels[selected], sizeof labels[selected], "%.*s/%s", (int)strcspn(file, "."), file, tests[i]->name);
        if (!is_match(pattern, labels[selected]) || is_match(except, labels[selected]) ||
            matches++ % shards != shard - 1)
            continue;
        TCase *test_case = tcase_create(labels[selected++]);
        tcase_add_checked_fixture(test_case, before_each_test, tear_down);
        tcase_add_test(test_case, tests[i]);
        suite_add_tcase(suite, test_case);
    }
    return suite;
}

static void *run_all(void *runner)
{
    srunner_run_all(runner, CK_ENV);
    return NULL;
}

static void run_all_on_small_stacks(SRunner *runner, size_t bytes)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, bytes) == 0 && pthread_setattr_default_np(&attributes) == 0 &&
        pthread_create(&thread, NULL, run_all, runner) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    const char *filter = "", *exclusion = "^$";
    long shard = 1, shards = 1;
    size_t stack_kb = 0;
    for (int i = 1; i < argc; i++) {
        char *rest = NULL;
        if (strcmp(argv[i], "--shard") == 0 && i + 1 < argc) {
            shard = strtol(argv[++i], &rest, 10);
            shards = *rest == '/' ? strtol(rest + 1, NULL, 10) : 0;
        } else if (strcmp(argv[i], "--except") == 0 && i + 1 < argc) {
            exclusion = argv[++i];
        } else if (strcmp(argv[i], "--stack") == 0 && i + 1 < argc) {
            stack_kb = strtoul(argv[++i], NULL, 10);
        } else {
            filter = argv[i];
        }
    }
    regex_t pattern, except;
    if (shard < 1 || shard > shards || regcomp(&pattern, filter, REG_EXTENDED | REG_NOSUB) != 0 ||
        regcomp(&except, exclusion, REG_EXTENDED | REG_NOSUB) != 0) {
        fprintf(stderr, "usage: %s [REGEX] [--except REGEX] [--shard K/N] [--stack KB]\n", argv[0]);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("THC_KERNEL_CACHE", "", 0); /* and not the user's */

#if IN_THC
    state = THCState_alloc();
    THCudaInit(state);
    const char *name = THCBackendName();
#else
    const char *name = "cpu";
#endif
    SRunner *runner = srunner_create(select_tests(name, &pattern, &except, shard, shards));
    srunner_set_fork_status(runner, CK_NOFORK);
    if (stack_kb > 0)
        run_all_on_small_stacks(runner, stack_kb << 10);
    else
        run_all(runner);
    const int ran = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    printf("%s on %s: %d passed, %d failed, %d skipped\n", basename(argv[0]), name, ran - failed - skipped, failed,
           skipped);
    srunner_free(runner);
    regfree(&pattern);
    regfree(&except);
#if IN_THC
    THCudaShutdown(state);
    THCState_free(state);
#endif
    return failed > 0 || ran == 0;
}
