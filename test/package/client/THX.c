#include <THX/THX.h>

int main(void)
{
    THXTensor *t = THXTensor_new(), *values = THXTensor_new(), *indices = THXTensor_new();
    double median = 0, index = -1;
    if (THXTensor_fromHost(t, (float[]){2, 1, 3}, THX_FLOAT, THX_DIMS(3), THX_CPU) ||
        THX_median_dim(values, indices, t, 0, false) || THXTensor_item(&median, values) ||
        THXTensor_item(&index, indices))
        fprintf(stderr, "%s\n", THLastError());
    printf("median %g, index base %g\n", median, index);
    THXTensor_free(t);
    THXTensor_free(values);
    THXTensor_free(indices);
    return 0;
}
