#include "support/files.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/fixture.h"

static char folder[PATH_MAX];
static pid_t owner; /* a forked child that exits must leave the folder alone */

static int visit_files(int (*visit)(const char *path))
{
    char pattern[sizeof folder + 2];
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob_t found = {0};
    if (*folder)
        glob(pattern, 0, NULL, &found);
    const int count = (int)found.gl_pathc;
    for (int i = 0; visit && i < count; i++)
        visit(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static void remove_folder(void)
{
    if (getpid() != owner)
        return;
    visit_files(remove);
    rmdir(folder);
}

int file_count(void)
{
    return visit_files(NULL);
}

const char *new_path(void)
{
    static int count;
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/rekindle-XXXXXX", parent ? parent : "/tmp");
        ck_assert_ptr_nonnull(mkdtemp(folder));
        owner = getpid();
        atexit(remove_folder);
    }
    char *path = test_alloc(sizeof folder + 16, 1);
    sprintf(path, "%s/%d", folder, ++count);
    return path;
}

const char *file_with(const void *bytes, size_t count)
{
    const char *path = new_path();
    FILE *file = fopen(path, "w");
    ck_assert(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
    return path;
}

char *contents_of(const char *path, size_t *count)
{
    struct stat status = {0};
    FILE *file = fopen(path, "r");
    ck_assert_msg(file && fstat(fileno(file), &status) == 0, "cannot read %s", path);
    char *bytes = test_alloc(status.st_size + 1, 1);
    ck_assert_int_eq(fread(bytes, 1, status.st_size, file), status.st_size);
    fclose(file);
    if (count)
        *count = status.st_size;
    return bytes;
}
