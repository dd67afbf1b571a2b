#include <libgen.h>
#include <sys/wait.h>

#include "support/files.h"
#include "support/t7_bytes.h"

static const char *t7_file(const char *fields)
{
    const t7_bytes bytes = t7_spelt(LONG64, fields);
    return file_with(bytes.data, bytes.count);
}

/* Runs ../bin/t7dump, asserts its exit status, and returns all that it printed. */
static const char *t7dump(int status, const char *option, const char *argument, const char *file)
{
    char program[PATH_MAX], command[4 * PATH_MAX];
    const char *output = new_path();
    ck_assert_ptr_nonnull(realpath("/proc/self/exe", program));
    snprintf(command, sizeof command, "'%s/../bin/t7dump' %s %s %s >%s 2>&1", dirname(program), option, argument, file,
             output);
    const int result = system(command); // NOLINT(cert-env33-c)
    ck_assert_msg(WIFEXITED(result) && WEXITSTATUS(result) == status, "%s", contents_of(output, NULL));
    return contents_of(output, NULL);
}

#define ASSERT_CONTAINS(text, fragment) ck_assert_ptr_nonnull(strstr(text, fragment))

TEST(the_listing_gives_each_value_its_shortest_path_in_key_order)
{
    // clang-format off
    const char *file = t7_file(
        "3 1 8 2 'a 3 2 1 1 1d 4 3 'V~2 'nn.\033[m 3 4 1 "
        "    2 'weight" T7_TENSOR(5, Cuda) "2 2L,3L 1L,0L 2L" T7_STORAGE(6, Cuda) "4L 1f,2f,3.5f,4f "
        "2 'net 4 3 2 '\"|\\ 2 'x|y 1 0.1d 5 0 1 0.1d 0 5 1 8 7 'LJ 0 4 6 3 1 "
        "2 'empty" T7_TENSOR(8, Half) "0 1L 0");
    // clang-format on
    ck_assert_str_eq(t7dump(0, "", "", file),
                     "root: table of 8\n"
                     "[true]: function, 2 bytes of bytecode\n"
                     "[true](1): nil\n"
                     "[0.1]: false\n"
                     "{5}: 0.1\n"
                     "[{5}]: nil\n"
                     "[\"\\\"\\x0a\\\\\"]: \"x\\x0ay\"\n"
                     "a: table of 1\n"
                     "a[1]: nn.\\x1b[m, version 2 (same as net)\n"
                     "empty: torch.HalfTensor, size 0, sum 0\n"
                     "net: nn.\\x1b[m, version 2\n"
                     "net.weight: torch.CudaTensor, size 2x3, strides 1,0, offset 1 in a storage of 4, sum 16.5\n"
                     "{7}: torch.CudaStorage, size 4, sum 10.5\n"
                     "[{7}]: table of 8 (same as root)\n");
}

TEST(the_export_is_dense_aligned_and_named_by_path)
{
    // clang-format off
    const char *out = new_path(), *file = t7_file(
        "3 1 3 2 'a\"" T7_TENSOR(2, Int) "2 2L,2L 1L,2L 1L" T7_STORAGE(3, Int) "4L 1,2,3,4 "
        "2 '__metadata__" T7_STORAGE(4, Long) "1L 9L 2 'empty" T7_TENSOR(5, Byte) "0 1L 0");
    // clang-format on
    t7dump(0, "--safetensors", out, file);
    static const char header[] = "{\"__metadata__\":{\"format\":\"pt\"},"
                                 "\"[\\\"__metadata__\\\"]\":{\"dtype\":\"I64\",\"shape\":[1],\"data_offsets\":[0,8]},"
                                 "\"[\\\"a\\\\\\\"\\\"]\":{\"dtype\":\"I32\",\"shape\":[2,2],\"data_offsets\":[8,24]},"
                                 "\"empty\":{\"dtype\":\"U8\",\"shape\":[0],\"data_offsets\":[24,24]}}";
    size_t count = 0;
    const char *bytes = contents_of(out, &count);
    const uint64_t header_bytes = *(const uint64_t *)bytes;
    ck_assert(header_bytes == (strlen(header) + 7) / 8 * 8 && count == 8 + header_bytes + 24);
    ck_assert_mem_eq(bytes + 8, header, strlen(header));
    ck_assert_mem_eq(bytes + 8 + header_bytes, ((int32_t[]){9, 0, 1, 3, 2, 4}), 24);
}

TEST(views_far_larger_than_their_file_are_not_walked)
{
    const char *expanded = t7_file(T7_TENSOR(1, Int) "1 1000000000000L 0L 1L" T7_STORAGE(2, Int) "1L 2");
    ASSERT_CONTAINS(t7dump(0, "", "", expanded), "sum 2e+12");
    ASSERT_CONTAINS(t7dump(1, "--safetensors", new_path(), expanded), "far more elements than the file holds");

    THT7 *t7 = THT7_new();
    THByteTensor *windows = OWN(THByteTensor_newWithSize1d(4000));
    THByteTensor_zero(windows);
    for (int i = 0; i < 4; i++)
        THByteTensor_unfold(windows, NULL, 0, 500, 1);
    const char *file = new_path();
    THT7_save(THByteTensor_toT7(t7, windows), file, 0);
    THT7_free(t7);
    ASSERT_CONTAINS(t7dump(0, "", "", file), "too many overlapping elements");
}

TEST(long_paths_are_cut_short_in_the_listing_and_refused_in_the_export)
{
    THT7 *t7 = THT7_new();
    THT7Value *nest = THByteTensor_toT7(t7, BYTES(1));
    for (int i = 0; i < 400; i++)
        nest = THT7_newObject(t7, "Box", 1, nest);
    const char *file = new_path();
    THT7_save(nest, file, 0);
    THT7_free(t7);
    ASSERT_CONTAINS(t7dump(0, "", "", file), "\n...(1)(1)");
    ASSERT_CONTAINS(t7dump(1, "--safetensors", new_path(), file), "longer than 1000 characters");
}

TEST(failures_are_explained_and_set_the_exit_status)
{
    const char *file = t7_file("0");
    ASSERT_CONTAINS(t7dump(0, "--help", "", ""), "--safetensors OUT");
    ASSERT_CONTAINS(t7dump(2, "", "", ""), "usage:");
    ASSERT_CONTAINS(t7dump(2, "--unknown", "", file), "usage:");
    ASSERT_CONTAINS(t7dump(1, "", "", t7_file("9")), "> at byte 0: expected a value's tag from 0 to 8, found 9\n");
    ASSERT_CONTAINS(t7dump(1, "--safetensors", file, file), "would overwrite");
    ASSERT_CONTAINS(t7dump(1, "--safetensors", "/dev/full", file), "No space left");
}
