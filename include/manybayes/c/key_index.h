// Turns keys into model ids. See manybayes/key_index.hpp.
#ifndef MANYBAYES_C_KEY_INDEX_H
#define MANYBAYES_C_KEY_INDEX_H

#include "manybayes/c/errors.h"

MANYBAYES_C_API manybayes_error* manybayes_key_index_create(int64_t columns, manybayes_key_index** keys);
MANYBAYES_C_API manybayes_error* manybayes_key_index_copy(const manybayes_key_index* keys, manybayes_key_index** copy);
MANYBAYES_C_API void manybayes_key_index_free(manybayes_key_index* keys);

/// Writes the ids of `count` keys, whose columns follow one another in `texts`. Text i has the bytes from
/// `offsets[i]` up to `offsets[i + 1]`. If `offsets` is null, each text ends with a zero byte instead.
MANYBAYES_C_API manybayes_error* manybayes_key_index_insert(manybayes_key_index* keys, const char* texts,
                                                            const int64_t* offsets, int64_t count, int64_t* ids);
MANYBAYES_C_API manybayes_error* manybayes_key_index_find(const manybayes_key_index* keys, const char* texts,
                                                          const int64_t* offsets, int64_t count, int64_t* ids);

/// The text is never null, has no zero byte at its end, and is valid until the next insertion.
MANYBAYES_C_API manybayes_error* manybayes_key_index_key(const manybayes_key_index* keys, int64_t id, int64_t column,
                                                         const char** text, int64_t* length);
MANYBAYES_C_API manybayes_error* manybayes_key_index_size(const manybayes_key_index* keys, int64_t* size);
MANYBAYES_C_API manybayes_error* manybayes_key_index_columns(const manybayes_key_index* keys, int64_t* columns);

#endif
