/* Files for tests, in a folder that is removed when the program ends. */
#pragma once

#include <stddef.h>

/* A path at which nothing exists yet. The string lasts until the test ends. */
const char *new_path(void);
/* The path of a new file with these contents. */
const char *file_with(const void *bytes, size_t count);
#define FILE_WITH(literal) file_with(literal, sizeof(literal) - 1)
/* The contents and a final 0, until the test ends. `count` may be NULL. */
char *contents_of(const char *path, size_t *count);
/* How many files the folder holds. */
int file_count(void);
