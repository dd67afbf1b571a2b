#include "support/t7_bytes.h"

// clang-format off
const char t7_model[] =
    "3 1 12 "
    "2 'net 4 2 'V~3 'nn.Linear 3 3 3 "
    "    2 'weight" T7_TENSOR(4, Cuda) "2 2L,2L 1L,2L 1L" T7_STORAGE(5, Cuda) "6L 1f,2f,3f,4f,5f,6.5f "
    "    2 'bias" T7_TENSOR(6, Cuda) "2 2L,3L 1L,0L 5L 4 5 "
    "    2 'owner 3 1 "
    "2 'tied 4 4 "
    "2 'empty" T7_TENSOR(7, Int) "0 1L 0 "
    "2 'longs" T7_STORAGE(8, Long) "2L -7L,8L "
    "2 '|~a\"b 2 ' "
    "1 2.5d 5 1 "
    "5 0 1 -0.25d "
    "4 2 2 'keyed "
    "2 'hash 4 9 'V~0 'tds.Hash 1L 1 10d 1 11d "
    "2 'vec 4 10 'V~0 'tds.Vec 2L 0 2 'second "
    "2 'gpu 4 11 'V~1 'nn.GPU 1 2d 3 12 1 2 'modules 3 13 0 "
    "2 'code 8 14 'LJ 3 15 2 1 1d 7 16 'old 0 1 2d 6 'oldest 0";
// clang-format on

static void put_text(FILE *out, t7_encoding encoding, char c)
{
    if (c == '\n' && encoding == TEXT_CRLF)
        fputc('\r', out);
    fputc(c, out);
}

static void put_number(FILE *out, t7_encoding encoding, long double number, char suffix, bool ends_run)
{
    if (encoding >= TEXT) {
        fprintf(out, "%.19Lg", number);
        put_text(out, encoding, ends_run ? '\n' : ' ');
        return;
    }
    union {
        int64_t integer;
        double d;
        float f;
        char bytes[8];
    } stored;
    if (suffix == 'd')
        stored.d = (double)number;
    else if (suffix == 'f')
        stored.f = (float)number;
    else
        stored.integer = (int64_t)number;
    const int width = suffix == 'd' || (suffix == 'L' && encoding != LONG32) ? 8 : 4;
    for (int i = 0; i < width; i++)
        fputc(stored.bytes[encoding == BIG_ENDIAN_LONG64 ? width - 1 - i : i], out);
}

t7_bytes t7_spelt(t7_encoding encoding, const char *fields)
{
    t7_bytes written = {0};
    FILE *out = open_memstream(&written.data, &written.count);
    while (*(fields += strspn(fields, " ,"))) {
        const size_t length = strcspn(fields, *fields == '\'' ? " " : " ,");
        if (*fields == '\'') {
            put_number(out, encoding, length - 1, 0, true);
            for (const char *c = fields + 1; c < fields + length; c++)
                put_text(out, encoding, (char)(*c == '~' ? ' ' : *c == '|' ? '\n' : *c));
            if (encoding >= TEXT && length > 1)
                put_text(out, encoding, '\n');
        } else {
            char *suffix = NULL;
            const long double number = strtold(fields, &suffix);
            put_number(out, encoding, number, *suffix, fields[length] != ',');
        }
        fields += length;
    }
    fclose(out);
    const t7_bytes result = {memcpy(test_alloc(written.count + 1, 1), written.data, written.count), written.count};
    free(written.data);
    return result;
}
