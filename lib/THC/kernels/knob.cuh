#pragma once
#include <cstdlib>
inline int knob(const char *name, int otherwise) { const char *v = getenv(name); return v ? atoi(v) : otherwise; }
