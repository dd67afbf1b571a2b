/* Spells out .t7 files field by field, without the library's writer. */
#pragma once

#include "support/fixture.h"

typedef enum { LONG64, LONG32, BIG_ENDIAN_LONG64, TEXT, TEXT_CRLF, T7_ENCODINGS } t7_encoding;

typedef struct {
    char *data;
    size_t count;
} t7_bytes;

/* `fields` is words with spaces between: 7 is an int, 7L a long, 7d a double, 7f a float, and 'abc a string with its
 * length, in which ~ stands for a space and | for a newline. A comma joins numbers into a run: 2L,3L. */
t7_bytes t7_spelt(t7_encoding encoding, const char *fields);
/* The fields of a file with one of everything, in the form that the writer gives it. */
extern const char t7_model[];

#define T7_TENSOR(number, Class) " 4 " #number " 'V~1 'torch." #Class "Tensor "
#define T7_STORAGE(number, Class) " 4 " #number " 'V~1 'torch." #Class "Storage "
