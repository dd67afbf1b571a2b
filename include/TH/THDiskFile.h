/* Files on disk, and pipes to and from commands. The THDiskFile functions take both. */
#ifndef TH_DISK_FILE_INC
#define TH_DISK_FILE_INC

#include "THFile.h"

/** `mode` is "r", "w" (which empties the file) or "rw" (which keeps or creates it). If the file cannot be opened and
 * isQuiet is set, the result is NULL and nothing is raised. */
TH_API THFile *THDiskFile_new(const char *name, const char *mode, int isQuiet);
/** Runs `name` in the shell, to read its output ("r") or write its input ("w"). Closing waits for it to end. */
TH_API THFile *THPipeFile_new(const char *name, const char *mode, int isQuiet);

/** Lasts until the file is freed. */
TH_API const char *THDiskFile_name(THFile *self);

TH_API int THDiskFile_isLittleEndianCPU(void);
TH_API int THDiskFile_isBigEndianCPU(void);
/** These set the byte order of binary data, which starts as the native one. */
TH_API void THDiskFile_nativeEndianEncoding(THFile *self);
TH_API void THDiskFile_littleEndianEncoding(THFile *self);
TH_API void THDiskFile_bigEndianEncoding(THFile *self);
/** Sets the bytes of a binary Long: 4, 8, or 0 for the native 8. Writing a value that does not fit fails. */
TH_API void THDiskFile_longSize(THFile *self, int size);
/** Turns buffering off; call it before the first transfer. */
TH_API void THDiskFile_noBuffer(THFile *self);

#endif
