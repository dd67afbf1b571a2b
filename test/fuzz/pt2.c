/* Any .pt2 file is refused as damaged or for what we lack, or loads; and what loads can be printed and,
 * if it is small, run and prepared.
 *
 * Changes to an archive seldom get past its checksums, so the input is its parts, with form feeds between them: the
 * model, the table of weights, and then edits of the finished archive, each a distance from its end and a byte. */
#include <THX/THX.h>
#include <ctype.h>
#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>
#include <zip.h>

typedef struct {
    const void *bytes;
    size_t size;
} part;

#define PART(text) ((part){text, sizeof(text) - 1})

static part next_part(part *rest)
{
    const char *end = memchr(rest->bytes, '\f', rest->size);
    const part first = {rest->bytes, end ? (size_t)(end - (const char *)rest->bytes) : rest->size};
    *rest = end ? (part){end + 1, rest->size - first.size - 1} : PART("");
    return first;
}

static void add(zip_t *zip, const char *name, part content, int method)
{
    const zip_int64_t index = zip_file_add(zip, name, zip_source_buffer(zip, content.bytes, content.size, 0), 0);
    THAssert(index >= 0 && zip_set_file_compression(zip, index, method, 1) == 0);
}

static void write_archive(const char *path, part rest)
{
    static const char zeros[64];
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    THAssert(zip);
    add(zip, "m/models/model.json", next_part(&rest), ZIP_CM_STORE);
    add(zip, "m/data/weights/model_weights_config.json", next_part(&rest), ZIP_CM_STORE);
    add(zip, "m/data/constants/model_constants_config.json", PART("{}"), ZIP_CM_STORE);
    add(zip, "m/data/weights/0", (part){zeros, sizeof zeros}, ZIP_CM_STORE);
    add(zip, "m/data/weights/1", (part){zeros, sizeof zeros}, ZIP_CM_DEFLATE);
    add(zip, "m/archive_format", PART("pt2"), ZIP_CM_STORE);
    add(zip, "m/archive_version", PART("0"), ZIP_CM_STORE);
    THAssert(zip_close(zip) == 0);

    const int file = open(path, O_WRONLY);
    const off_t size = lseek(file, 0, SEEK_END);
    for (const uint8_t *edit = rest.bytes; rest.size >= 3; edit += 3, rest.size -= 3)
        THAssert(pwrite(file, edit + 2, 1, size - 1 - (edit[0] + 256 * (edit[1] % 4)) % size) == 1);
    close(file);
}

/* Appends each value within `json`, with its parent and its key or index there. */
static void list_places(json_t *json, json_t *places)
{
    const char *key;
    size_t index;
    json_t *inner;
    json_object_foreach (json, key, inner) {
        json_array_append_new(places, json_pack("[OOs]", inner, json, key));
        list_places(inner, places);
    }
    json_array_foreach (json, index, inner) {
        json_array_append_new(places, json_pack("[OOI]", inner, json, (json_int_t)index));
        list_places(inner, places);
    }
}

static void transplant(json_t *json, unsigned seed)
{
    json_t *places = json_array();
    list_places(json, places);
    const size_t count = THMax(json_array_size(places), 1);
    const json_t *from = json_array_get(places, rand_r(&seed) % count),
                 *to = json_array_get(places, rand_r(&seed) % count);
    json_t *value = json_deep_copy(json_array_get(from, 0)), *parent = json_array_get(to, 1),
           *key = json_array_get(to, 2);
    if (json_is_string(key))
        json_object_set_new(parent, json_string_value(key), value);
    else
        json_array_set_new(parent, json_integer_value(key), value);
    json_decref(places);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Most changes of bytes are not JSON, so every other change puts one value of the model in place of another. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    const size_t old = next_part(&(part){data, size}).size;
    json_t *model = seed % 2 ? json_loadb((char *)data, old, 0, NULL) : NULL;
    transplant(model, seed);
    const size_t length = json_dumpb(model, NULL, 0, JSON_COMPACT), rest = size - old;
    if (length > 0 && length + rest <= room) {
        memmove(data + length, data + old, rest);
        size = json_dumpb(model, (char *)data, length, JSON_COMPACT) + rest;
    } else {
        size = LLVMFuzzerMutate(data, size, room);
    }
    json_decref(model);
    return size;
}

enum { MOST_INPUTS = 4, MOST_RANK = 3 };

static bool is_loading;

/* A run may ask for any amount of memory, and then has to fail. */
const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

void __sanitizer_malloc_hook(__attribute__((unused)) const volatile void *block,
                             size_t bytes) // NOLINT(bugprone-reserved-identifier)
{
    if (is_loading && bytes >= 16 << 20)
        abort();
}

/* Whether a listing has no large number, which might take any time. Those of its calls limit how many they are. */
static bool is_small(const char *text)
{
    for (char *at = (char *)text; *at; at += *at != 0)
        if (isdigit((unsigned char)*at) && at[-1] != '%' && strtod(at, &at) > 32)
            return false;
    return true;
}

/* Of the type and shape in a line like "input %1 x: Float [2*s0+1 x ? x 4]", with 4 for each free size. */
static THXTensor *input_for(THXScope *s, const char *line)
{
    int64_t sizes[MOST_RANK];
    int rank = 0;
    const char *type = strstr(line, ": ");
    for (char *at = strchr(line, '['); at && *at != ']' && *++at != ']' && rank < MOST_RANK; at = strpbrk(at, "x]")) {
        int64_t size = strtol(at, &at, 10);
        at += *at == ' ' && size == 0;
        if (*at == '*' || *at == 's' || *at == '?') {
            size = 4 * THMax(size, 1);
            at += strcspn(at, "+- ]");
            size += strtol(at, &at, 10);
        }
        sizes[rank++] = size;
    }
    return thx_ones(s, sizes, rank, type && strncmp(type, ": Long", 6) == 0 ? THX_LONG : THX_FLOAT, THX_CPU);
}

/* After a run that succeeds, the passes fail only for want of memory, or on elements that were never written. */
static void run_prepared(THXProgram *program, const char *text)
{
    THXScope *s = THXScope_new();
    THXTensor *inputs[MOST_INPUTS], *output = thx_new(s);
    int count = 0;
    for (const char *line = text; count < MOST_INPUTS && strncmp(line, "input", 5) == 0; line = strchr(line, '\n') + 1)
        inputs[count++] = input_for(s, line);
    const int outputs = THXProgram_outputName(program, 0) != NULL;
    THXProgram_usePasses(program, THX_DEFAULT_PASSES | THX_PASS_FREEZE);
    if (THXScope_check(s, THXProgram_run(program, &output, outputs, NULL, inputs, count))) {
        char *prepared = NULL;
        const THStatus status = THXProgram_formatPrepared(&prepared, program, NULL, inputs, count);
        THAssertMsg(status == TH_OK || status == TH_NO_MEMORY || strstr(text, "empty"), "%s", THLastError());
        THFree(prepared);
        for (int round = 0; round < 2; round++)
            THXScope_check(s, THXProgram_run(program, &output, outputs, NULL, inputs, count));
    }
    THXScope_free(s);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/rekindle-fuzz-%d.pt2", getpid());
    write_archive(path, (part){data, size});
    THXProgram *program = NULL;
    is_loading = true;
    const THStatus status = THXProgram_load(&program, path, THX_CPU);
    is_loading = false;
    unlink(path);
    THAssertMsg(status == TH_OK || status == TH_IO_ERROR || status == TH_UNAVAILABLE, "%s", THLastError());
    char *text = NULL;
    THAssertMsg(!program || THXProgram_format(&text, program, true) == TH_OK, "%s", THLastError());
    if (text && is_small(text))
        run_prepared(program, text);
    THFree(text);
    THXProgram_free(program);
    return 0;
}
