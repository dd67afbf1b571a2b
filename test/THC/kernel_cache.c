/* The cache of compiled kernels on disk. */
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "THC/libraries/nvrtc.h"
#include "support/files.h"
#include "support/fixture.h"

static const char *const variables[] = {"THC_KERNEL_CACHE", "XDG_CACHE_HOME", "HOME"};
static const char *root;

static char *inside(const char *rest)
{
    char *path = test_alloc(strlen(root) + strlen(rest) + 1, 1);
    return strcat(strcpy(path, root), rest); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
}

static int remove_one(const char *path, TH_UNUSED const struct stat *facts, TH_UNUSED int type,
                      TH_UNUSED struct FTW *walk)
{
    return remove(path);
}

/* Has every variable lead into `root`, where there is nothing yet. */
static void with_cache(void (*body)(void))
{
    char *before[TH_COUNT_OF(variables)];
    root = new_path();
    for (int i = 0; i < TH_COUNT_OF(variables); i++) {
        const char *setting = getenv(variables[i]);
        before[i] = setting ? strdup(setting) : NULL;
        setenv(variables[i], root, 1);
    }
    body();
    nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    for (int i = 0; i < TH_COUNT_OF(variables); i++) {
        before[i] ? setenv(variables[i], before[i], 1) : unsetenv(variables[i]);
        free(before[i]);
    }
}

#define CACHE_TEST(name)           \
    static void name##_body(void); \
    TEST(name)                     \
    {                              \
        with_cache(name##_body);   \
    }                              \
    static void name##_body(void)

/* How many paths in `root` fit the pattern, and the first of them. */
static int files_like(const char *pattern, char **first)
{
    glob_t found = {0};
    glob(inside(pattern), 0, NULL, &found);
    const int count = (int)found.gl_pathc;
    if (first && count > 0)
        *first = inside(found.gl_pathv[0] + strlen(root));
    globfree(&found);
    return count;
}

static void add(const char *code, const char *key)
{
    thc_add_to_cache((thc_bytes){(char *)code, strlen(code)}, key);
}

/* 1 if the cache has that code for the key, 0 if it has none, and -1 if it has another. */
static int holds(const char *code, const char *key)
{
    thc_bytes found;
    if (!thc_find_in_cache(&found, key))
        return 0;
    const bool is_same = found.size == strlen(code) && memcmp(found.data, code, found.size) == 0;
    free(found.data);
    return is_same ? 1 : -1;
}

static mode_t mode_of(const char *path)
{
    struct stat facts;
    ck_assert_int_eq(stat(path, &facts), 0);
    return facts.st_mode & ALLPERMS;
}

static void overwrite(const char *path, const char *bytes, size_t count)
{
    FILE *file = fopen(path, "w");
    ck_assert(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
}

CACHE_TEST(the_cache_is_made_on_the_first_write_where_the_environment_says)
{
    static const char *const places[] = {"/*.kernel", "/rekindle/kernels/*", "/.cache/rekindle/kernels/*"};
    ck_assert(holds("code", "key") == 0 && files_like("", NULL) == 0);
    setenv(variables[0], "", 1);
    add("code", "key");
    ck_assert(holds("code", "key") == 0 && files_like("", NULL) == 0);
    setenv(variables[0], root, 1);
    for (int i = 0; i < TH_COUNT_OF(places); i++) {
        char *path = NULL;
        add("code", "key");
        ck_assert(holds("code", "key") == 1 && holds("code", "kex") == 0);
        ck_assert(files_like(places[i], &path) == 1 && mode_of(path) == 0600);
        *strrchr(path, '/') = '\0';
        ck_assert_int_eq(mode_of(path), 0700);
        unsetenv(variables[i]);
    }
    add("code", "key");
    ck_assert_int_eq(holds("code", "key"), 0);
}

CACHE_TEST(what_others_could_have_written_is_not_used)
{
    char *path = NULL;
    add("code", "key");
    files_like("/*", &path);
    ck_assert(chmod(path, 0620) == 0 && holds("code", "key") == 0);
    ck_assert(chmod(path, 0600) == 0 && holds("code", "key") == 1);
    if (chown(path, geteuid() + 1, -1) == 0)
        ck_assert_int_eq(holds("code", "key"), 0);
    add("code", "key");
    ck_assert(chmod(root, 0703) == 0 && holds("code", "key") == 0);
    add("code", "other key");
    ck_assert_int_eq(files_like("/*", NULL), 1);
}

CACHE_TEST(a_damaged_file_is_a_miss_and_is_replaced)
{
    char *path = NULL;
    size_t size = 0;
    add("some code", "key");
    files_like("/*", &path);
    char *bytes = contents_of(path, &size);
    for (size_t i = 0; i < size; i++) {
        overwrite(path, bytes, i);
        ck_assert_int_eq(holds("some code", "key"), 0);
        bytes[i] ^= 16;
        overwrite(path, bytes, size);
        ck_assert_int_eq(holds("some code", "key"), 0);
        bytes[i] ^= 16;
    }
    ck_assert(truncate(path, (off_t)1 << 30) == 0 && holds("some code", "key") == 0);
    ck_assert(unlink(path) == 0 && mkfifo(path, 0600) == 0 && holds("some code", "key") == 0);
    const char *target = file_with(bytes, size);
    ck_assert(unlink(path) == 0 && symlink(target, path) == 0 && holds("some code", "key") == 0);
    add("new code", "key");
    ck_assert_int_eq(holds("new code", "key"), 1);
    ck_assert_mem_eq(contents_of(target, NULL), bytes, size);
}

CACHE_TEST(a_cache_that_cannot_be_written_is_still_read)
{
    add("code", "key");
    ck_assert_int_eq(chmod(root, 0500), 0);
    add("more", "other key");
    ck_assert_int_eq(holds("code", "key"), 1);
    ck_assert_int_eq(holds("more", "other key"), access(root, W_OK) == 0); /* the superuser still can */
    chmod(root, 0700);
    char *file = NULL;
    files_like("/*", &file);
    setenv(variables[0], file, 1);
    add("code", "key");
    ck_assert_int_eq(holds("code", "key"), 0);
}

CACHE_TEST(the_cache_is_bounded)
{
    enum { KEYS = THC_CACHE_FILES + 1 };
    char *large = memset(test_alloc(THC_MOST_CACHED_BYTES + 1, 1), 'x', THC_MOST_CACHED_BYTES), key[16];
    add(large, "key");
    ck_assert_int_eq(files_like("/*", NULL), 0);
    int held = 0;
    for (int i = 0; i < 2 * KEYS; i++) {
        snprintf(key, sizeof key, "%d", i % KEYS);
        if (i < KEYS)
            add(key, key);
        else
            held += holds(key, key);
    }
    ck_assert(held > THC_CACHE_FILES / 2 && held <= THC_CACHE_FILES && held == files_like("/*", NULL));
}

enum { WRITERS = 4, CODE_BYTES = 20000 };

static void *write_and_read(void *letter)
{
    char *code = memset(calloc(CODE_BYTES + 1, 1), *(char *)letter, CODE_BYTES);
    bool is_whole = true;
    for (int round = 0; round < 100; round++) {
        thc_bytes found;
        add(code, "key");
        if (!thc_find_in_cache(&found, "key"))
            continue;
        is_whole &= found.size == CODE_BYTES && memcmp(found.data, found.data + 1, CODE_BYTES - 1) == 0;
        free(found.data);
    }
    free(code);
    return is_whole ? letter : NULL;
}

CACHE_TEST(writers_at_the_same_time_never_give_a_reader_a_mixture)
{
    static char letters[] = "abcd";
    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&writers[i], NULL, write_and_read, &letters[i]), 0);
    for (int i = 0; i < WRITERS; i++) {
        void *outcome = NULL;
        ck_assert(pthread_join(writers[i], &outcome) == 0 && outcome);
    }
    ck_assert(files_like("/*", NULL) == 1 && holds("", "key") == -1);
}

CACHE_TEST(code_is_kept_by_its_source_compiler_and_architecture)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    SKIP("NVRTC is not ours to check");
#endif
    static const char source[] = "__global__ void nothing() {}";
    thc_bytes code;
    if (thc_compile(&code, source, 90) != TH_OK)
        SKIP("needs NVRTC");
    char *path = NULL;
    size_t size = 0;
    ck_assert_int_eq(files_like("/*", &path), 1);
    char *key = contents_of(path, &size) + code.size;
    key[size - code.size - sizeof(uint64_t)] = '\0';
    ck_assert(strncmp(key, "NVRTC 1", 7) == 0 && strstr(key, "sm_90") && strstr(key, source));
    free(code.data);
    add("planted", key);
    for (int architecture = 80; architecture <= 90; architecture += 10) {
        ck_assert_int_eq(thc_compile(&code, source, architecture), TH_OK);
        ck_assert_int_eq(memcmp(code.data, "planted", 7) == 0, architecture == 90);
        free(code.data);
    }
    ck_assert_int_eq(files_like("/.nv", NULL), 0);
}
