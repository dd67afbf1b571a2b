#include "TH/THVersion.h"

const char *THVersion(void)
{
    return TH_VERSION;
}
