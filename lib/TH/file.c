/* The untyped THFile functions, which serve any kind of file through its methods. */
#include "TH/THFilePrivate.h"

#define DEFINE_GETTER(field)         \
    int THFile_##field(THFile *self) \
    {                                \
        return self->field;          \
    }

#define DEFINE_SETTER(name, field, value) \
    void THFile_##name(THFile *self)      \
    {                                     \
        self->field = value;              \
    }

DEFINE_GETTER(isQuiet)
DEFINE_GETTER(isReadable)
DEFINE_GETTER(isWritable)
DEFINE_GETTER(isBinary)
DEFINE_GETTER(isAutoSpacing)
DEFINE_GETTER(hasError)

DEFINE_SETTER(binary, isBinary, 1)
DEFINE_SETTER(ascii, isBinary, 0)
DEFINE_SETTER(autoSpacing, isAutoSpacing, 1)
DEFINE_SETTER(noAutoSpacing, isAutoSpacing, 0)
DEFINE_SETTER(quiet, isQuiet, 1)
DEFINE_SETTER(pedantic, isQuiet, 0)
DEFINE_SETTER(clearError, hasError, 0)

int THFile_isOpened(THFile *self)
{
    return self->vtable->isOpened(self);
}

size_t THFile_readStringRaw(THFile *self, const char *format, char **str)
{
    return self->vtable->readString(self, format, str);
}

size_t THFile_writeStringRaw(THFile *self, const char *str, size_t size)
{
    return self->vtable->writeString(self, str, size);
}

void THFile_synchronize(THFile *self)
{
    self->vtable->synchronize(self);
}

void THFile_seek(THFile *self, size_t position)
{
    self->vtable->seek(self, position);
}

void THFile_seekEnd(THFile *self)
{
    self->vtable->seekEnd(self);
}

size_t THFile_position(THFile *self)
{
    return self->vtable->position(self);
}

void THFile_close(THFile *self)
{
    self->vtable->close(self);
}

void THFile_free(THFile *self)
{
    if (self)
        self->vtable->free(self);
}
