#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/files.h"
#include "support/fixture.h"

enum {
    SHARED = TH_ALLOCATOR_MAPPED_SHARED,
    SHAREDMEM = TH_ALLOCATOR_MAPPED_SHAREDMEM,
    EXCLUSIVE = TH_ALLOCATOR_MAPPED_EXCLUSIVE,
    NOCREATE = TH_ALLOCATOR_MAPPED_NOCREATE,
    KEEPFD = TH_ALLOCATOR_MAPPED_KEEPFD,
    FROMFD = TH_ALLOCATOR_MAPPED_FROMFD,
    UNLINK = TH_ALLOCATOR_MAPPED_UNLINK,
};

static const char *shared_name(void)
{
    static char name[40];
    snprintf(name, sizeof name, "/rekindle-test-%d", getpid());
    return name;
}

static bool shared_name_exists(void)
{
    const int descriptor = shm_open(shared_name(), O_RDONLY, 0);
    return descriptor >= 0 && close(descriptor) == 0;
}

TEST(a_shared_mapping_extends_the_file_and_writes_to_it)
{
    const char *path = FILE_WITH("ab");
    THByteStorage *storage = THByteStorage_newWithMapping(path, 3, SHARED);
    storage->data[2] = 'c';
    THByteStorage_free(storage);
    ck_assert_str_eq(contents_of(path, NULL), "abc");
}

TEST(an_empty_file_maps_to_an_empty_storage)
{
    THFloatStorage *storage = THFloatStorage_newWithMapping(FILE_WITH(""), 0, 0);
    ck_assert_int_eq(storage->size, 0);
    THFloatStorage_free(storage);
}

TEST(mappings_refuse_what_their_flags_forbid)
{
    ASSERT_RAISES(THByteStorage_newWithMapping(FILE_WITH("a"), 1, SHARED | EXCLUSIVE), "File exists");
    ASSERT_RAISES(THByteStorage_newWithMapping(new_path(), 1, SHARED | NOCREATE), "No such file");
    ASSERT_RAISES(THByteStorage_newWithMapping(new_path(), 1, EXCLUSIVE), "needs a shared mapping");
    ASSERT_RAISES(THByteStorage_newWithMapping(NULL, 1, 0), "filename is NULL");
    ASSERT_RAISES(THLongStorage_newWithMapping(new_path(), PTRDIFF_MAX, SHARED), "overflows");
    ASSERT_RAISES(THMapAllocator.realloc(NULL, NULL, 1), "cannot realloc");
    THMapAllocatorContext *context = THMapAllocatorContext_new(shared_name(), SHARED);
    ASSERT_RAISES(THRefcountedMapAllocator.malloc(context, 8), "must have SHAREDMEM");
    THMapAllocatorContext_free(context);
}

TEST(shared_memory_travels_by_descriptor)
{
    THMapAllocatorContext *first = THMapAllocatorContext_new(shared_name(), SHAREDMEM | EXCLUSIVE | KEEPFD | UNLINK);
    THIntStorage *a = THIntStorage_newWithAllocator(4, &THMapAllocator, first);
    ck_assert(!shared_name_exists() && THMapAllocatorContext_size(first) == 16);
    ck_assert_str_eq(THMapAllocatorContext_filename(first), shared_name());

    const int descriptor = THMapAllocatorContext_fd(first);
    THMapAllocatorContext *second = THMapAllocatorContext_newWithFd(NULL, dup(descriptor), SHAREDMEM | FROMFD);
    THIntStorage *b = THIntStorage_newWithAllocator(4, &THMapAllocator, second);
    ck_assert_int_eq(THMapAllocatorContext_fd(second), -1);
    a->data[3] = 42;
    THIntStorage_free(a);
    ck_assert(b->data[3] == 42 && fcntl(descriptor, F_GETFD) == -1);
    THIntStorage_free(b);
}

TEST(shared_memory_loses_its_name_when_unmapped)
{
    THByteStorage *storage = THByteStorage_newWithMapping(shared_name(), 8, SHAREDMEM);
    ck_assert(shared_name_exists());
    THByteStorage_free(storage);
    ck_assert(!shared_name_exists());
}

TEST(counted_shared_memory_keeps_its_name_until_the_last_mapping_ends)
{
    THMapAllocatorContext *first = THMapAllocatorContext_new(shared_name(), SHAREDMEM | EXCLUSIVE);
    int *a = THRefcountedMapAllocator.malloc(first, sizeof *a);
    *a = 42;
    THRefcountedMapAllocator_incref(first, a);
    THRefcountedMapAllocator.free(first, a);

    THMapAllocatorContext *second = THMapAllocatorContext_new(shared_name(), SHAREDMEM | NOCREATE);
    int *b = THRefcountedMapAllocator.malloc(second, sizeof *b);
    ck_assert(*b == 42 && THRefcountedMapAllocator_decref(second, b) == 0 && shared_name_exists());
    THRefcountedMapAllocator.free(second, b);
    ck_assert(!shared_name_exists());
}
