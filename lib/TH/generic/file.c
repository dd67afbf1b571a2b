/* The typed THFile functions, which serve any kind of file through its methods. */
#include "TH/THFilePrivate.h"

#define READ(form) TH_CONCAT_3(THFile_read, Real, form)
#define WRITE(form) TH_CONCAT_3(THFile_write, Real, form)

size_t READ(Raw)(THFile *self, real *data, size_t n)
{
    return self->vtable->TH_CONCAT_2(read, Real)(self, data, n);
}

size_t WRITE(Raw)(THFile *self, real *data, size_t n)
{
    return self->vtable->TH_CONCAT_2(write, Real)(self, data, n);
}

size_t READ()(THFile *self, THStorage *storage)
{
    return READ(Raw)(self, storage->data, (size_t)storage->size);
}

size_t WRITE()(THFile *self, THStorage *storage)
{
    return WRITE(Raw)(self, storage->data, (size_t)storage->size);
}

real READ(Scalar)(THFile *self)
{
    real scalar;
    return READ(Raw)(self, &scalar, 1) == 1 ? scalar : (real){0};
}

void WRITE(Scalar)(THFile *self, real scalar)
{
    WRITE(Raw)(self, &scalar, 1);
}
