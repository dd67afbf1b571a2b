#pragma once
#include <stdlib.h>
static inline int knob(const char *name, int usual)
{
    const char *v = getenv(name);
    return v ? atoi(v) : usual;
}
