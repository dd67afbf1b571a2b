/* A file holds the code, then the key, then a hash of both. */
#include "THC/libraries/kernel_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

uint64_t thc_hash(uint64_t hash, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hash = (hash + (unsigned char)bytes[i] + 1) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    return hash;
}

/* For free; NULL if there is to be no cache. */
static char *path_of_folder(void)
{
    static const char *const places[][2] = {
        {"THC_KERNEL_CACHE", ""}, {"XDG_CACHE_HOME", "/rekindle/kernels"}, {"HOME", "/.cache/rekindle/kernels"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *root = secure_getenv(places[i][0]);
        char *path = NULL;
        if (root && (i == 0 || *root == '/'))
            return *root && asprintf(&path, "%s%s", root, places[i][1]) >= 0 ? path : NULL;
    }
    return NULL;
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
}

/* What others could have written is never run. Gives the descriptor, or closes it and gives -1. */
static int if_private(int descriptor, struct stat *facts)
{
    if (descriptor < 0 ||
        (fstat(descriptor, facts) == 0 && facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH))))
        return descriptor;
    close(descriptor);
    return -1;
}

/* A writer makes a new file, so two never mix their bytes, and a reader finds it whole or fails the hash. */
static int open_file(const char *key, bool writes, struct stat *facts)
{
    char *path = path_of_folder(), name[16];
    if (path && writes)
        make_folders(path);
    const int folder = if_private(path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1, facts);
    free(path);
    if (folder < 0)
        return -1;
    snprintf(name, sizeof name, "%03x.kernel", (unsigned)(thc_hash(0, key, strlen(key)) % THC_CACHE_FILES));
    if (writes)
        unlinkat(folder, name, 0);
    const int flags = writes ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY | O_NOFOLLOW | O_NONBLOCK;
    const int file = if_private(openat(folder, name, flags | O_CLOEXEC, S_IRUSR | S_IWUSR), facts);
    close(folder);
    return file;
}

static uint64_t hash_of(thc_bytes code, const char *key)
{
    return thc_hash(thc_hash(code.size, code.data, code.size), key, strlen(key));
}

bool thc_find_in_cache(thc_bytes *code, const char *key)
{
    struct stat facts;
    const int file = open_file(key, false, &facts);
    if (file < 0)
        return false;
    uint64_t hash = 0;
    const size_t size = facts.st_size, key_size = strlen(key), rest = key_size + sizeof hash;
    const thc_bytes found = {size > rest && size <= THC_MOST_CACHED_BYTES ? malloc(size) : NULL, size - rest};
    bool is_sound = found.data && read(file, found.data, size) == (ssize_t)size;
    close(file);
    if (is_sound) {
        memcpy(&hash, found.data + size - sizeof hash, sizeof hash);
        is_sound = memcmp(found.data + found.size, key, key_size) == 0 && hash == hash_of(found, key);
    }
    if (is_sound)
        *code = found;
    else
        free(found.data);
    return is_sound;
}

void thc_add_to_cache(thc_bytes code, const char *key)
{
    struct stat facts;
    uint64_t hash = hash_of(code, key);
    const struct iovec parts[] = {{code.data, code.size}, {(char *)key, strlen(key)}, {&hash, sizeof hash}};
    const int file = code.size + strlen(key) + sizeof hash <= THC_MOST_CACHED_BYTES ? open_file(key, true, &facts) : -1;
    if (file < 0)
        return;
    (void)!writev(file, parts, 3);
    close(file);
}
