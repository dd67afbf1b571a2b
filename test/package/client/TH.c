#include <TH/TH.h>

int main(void)
{
    THFloatTensor *t = THFloatTensor_newWithSize1d(4);
    THFloatTensor_fill(t, 2);
    printf("median %g, index base %d\n", THFloatTensor_medianall(t), TH_INDEX_BASE);
    THFloatTensor_free(t);
    return strcmp(THVersion(), TH_VERSION) != 0;
}
