/* THFile's text reader gives the same results from memory as through stdio, whatever the bytes. */
#include <TH/TH.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    size_t count, position;
    int64_t values[3];
} reading;

static reading read_some(THFile *file, unsigned choice)
{
    reading r = {0};
    char *line = NULL;
    switch (choice % 7) {
        // clang-format off
    case 0: r.count = THFile_readDoubleRaw(file, (double *)r.values, 3); break;
    case 1: r.count = THFile_readFloatRaw(file, (float *)r.values, 3); break;
    case 2: r.count = THFile_readHalfRaw(file, (THHalf *)r.values, 3); break;
    case 3: r.count = THFile_readLongRaw(file, r.values, 3); break;
    case 4: r.count = THFile_readIntRaw(file, (int32_t *)r.values, 3); break;
    case 5: r.count = THFile_readShortRaw(file, (int16_t *)r.values, 3); break;
    default: r.count = THFile_readStringRaw(file, "*l", &line);
        // clang-format on
    }
    THFree(line);
    r.values[2] ^= THFile_readByteScalar(file); /* which steps past whatever was refused */
    r.position = THFile_position(file);
    return r;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int descriptor = memfd_create("text", 0);
    char name[64];
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    THFile *files[] = {THMemoryFile_new("rw"), THDiskFile_new(name, "rw", 0)};
    for (int i = 0; i < 2; i++) {
        THFile_writeStringRaw(files[i], (const char *)data, size);
        THFile_seek(files[i], 0);
        THFile_quiet(files[i]);
    }
    for (size_t position = 0; position < size;) {
        const reading a = read_some(files[0], position + size), b = read_some(files[1], position + size);
        THAssert(memcmp(&a, &b, sizeof a) == 0 && a.position > position && a.position <= size);
        position = a.position;
    }
    THFile_free(files[0]);
    THFile_free(files[1]);
    close(descriptor);
    return 0;
}
