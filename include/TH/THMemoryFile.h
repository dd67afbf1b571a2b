/* Files whose bytes are those of a Char storage, less a final 0. */
#ifndef TH_MEMORY_FILE_INC
#define TH_MEMORY_FILE_INC

#include "THFile.h"

/** `mode` is "r", "w" or "rw". Retains the storage, which must end in 0 and grows as it is written; NULL means a new
 * one. The position starts at 0 in every mode. */
TH_API THFile *THMemoryFile_newWithStorage(THCharStorage *storage, const char *mode);
TH_API THFile *THMemoryFile_new(const char *mode);
/** The file's storage, trimmed to the contents and the final 0. It is not retained. */
TH_API THCharStorage *THMemoryFile_storage(THFile *self);
/** Sets the bytes of a binary Long: 4, 8, or 0 for the native 8. Writing a value that does not fit fails. */
TH_API void THMemoryFile_longSize(THFile *self, int size);

#endif
