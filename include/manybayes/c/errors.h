// Errors are values of their own, so any thread may read one, at any later time.
#ifndef MANYBAYES_C_ERRORS_H
#define MANYBAYES_C_ERRORS_H

#include "manybayes/c/basics.h"

// NOLINTBEGIN(modernize-use-using)
typedef struct manybayes_error manybayes_error;

enum {
  MANYBAYES_OK = 0,
  /// Misuse, such as a null pointer or a wrong shape. Nothing has changed.
  MANYBAYES_ERROR_INVALID_ARGUMENT = 1,
  /// A struct uses a field that this version of the library does not know, or a file has a name that a C text cannot
  /// hold. Nothing has changed.
  MANYBAYES_ERROR_UNSUPPORTED = 2,
  MANYBAYES_ERROR_OUT_OF_MEMORY = 3,
  MANYBAYES_ERROR_DEVICE = 4,
  MANYBAYES_ERROR_FILE = 5,
  MANYBAYES_ERROR_NOTHING_TO_POOL = 6,
  /// A callback returned other than zero.
  MANYBAYES_ERROR_STOPPED = 7,
  /// Any other failure, such as the use of models that an earlier one has damaged.
  MANYBAYES_ERROR_RUNTIME = 8
};

/// MANYBAYES_OK for null.
MANYBAYES_C_API int64_t manybayes_error_code(const manybayes_error* error);
/// Valid until the error is freed. Empty for null. It may quote a path or a file, so it need not be valid UTF-8.
MANYBAYES_C_API const char* manybayes_error_message(const manybayes_error* error);
/// Like every function that frees, it does nothing with null.
MANYBAYES_C_API void manybayes_error_free(manybayes_error* error);
// NOLINTEND(modernize-use-using)

#endif
