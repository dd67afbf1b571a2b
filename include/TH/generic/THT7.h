/* Tensors and storages as values of a .t7 file. */

/** The value's own tensor or storage, not retained; NULL if it is of another kind or type. */
TH_API THTensor *THTensor_(fromT7)(const THT7Value *value);
TH_API THStorage *THStorage_(fromT7)(const THT7Value *value);
/** A contiguous copy of a tensor of any type, converted to this one. */
TH_API THTensor *THTensor_(newFromT7)(const THT7Value *value);
/** A value that retains the tensor or storage. Nothing is copied, and a save writes what it then holds. */
TH_API THT7Value *THTensor_(toT7)(THT7 *t7, THTensor *tensor);
TH_API THT7Value *THStorage_(toT7)(THT7 *t7, THStorage *storage);
