#include "core/backend.h"

#define PRIMITIVE(name) TH_PRIMITIVE(name);
#include "core/primitives.def"
#undef PRIMITIVE

const th_backend th_cpu_backend = {
#define PRIMITIVE(name) th_cpu_##name,
#include "core/primitives.def"
#undef PRIMITIVE
};
