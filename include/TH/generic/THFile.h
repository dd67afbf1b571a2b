/* THFile_readFloatScalar, THFile_writeInt, THFile_readByteRaw, and so on. */

/** A failed read gives 0. */
TH_API real TH_CONCAT_3(THFile_read, Real, Scalar)(THFile *self);
TH_API void TH_CONCAT_3(THFile_write, Real, Scalar)(THFile *self, real scalar);

/** These move a whole storage, or `n` elements, and return how many elements they moved. */
TH_API size_t TH_CONCAT_2(THFile_read, Real)(THFile *self, THStorage *storage);
TH_API size_t TH_CONCAT_2(THFile_write, Real)(THFile *self, THStorage *storage);
TH_API size_t TH_CONCAT_3(THFile_read, Real, Raw)(THFile *self, real *data, size_t n);
TH_API size_t TH_CONCAT_3(THFile_write, Real, Raw)(THFile *self, real *data, size_t n);
