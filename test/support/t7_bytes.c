#include "support/t7_bytes.h"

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
