// What all of the C interface shares.
#ifndef MANYBAYES_C_BASICS_H
#define MANYBAYES_C_BASICS_H

#include <stdint.h>

// NOLINTBEGIN(modernize-use-using)
#ifdef __cplusplus
#define MANYBAYES_C_API extern "C" __attribute__((visibility("default")))
#else
#define MANYBAYES_C_API __attribute__((visibility("default")))
#endif

/// In C, a pointer to a struct that has its `size` and the fields given, and lives until the end of the block.
#define MANYBAYES_SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

typedef struct manybayes_context manybayes_context;
typedef struct manybayes_key_index manybayes_key_index;
typedef struct manybayes_posterior manybayes_posterior;
typedef struct manybayes_prior manybayes_prior;
typedef struct manybayes_summary manybayes_summary;

/// Elements. A status is a uint8_t.
enum { MANYBAYES_FLOAT64 = 1, MANYBAYES_FLOAT32 = 2, MANYBAYES_INT64 = 3, MANYBAYES_INT32 = 4, MANYBAYES_STATUS = 5 };
/// Memories.
enum { MANYBAYES_HOST = 0, MANYBAYES_DEVICE = 1 };
/// Layouts.
enum { MANYBAYES_ROW_MAJOR = 0, MANYBAYES_COLUMN_MAJOR = 1, MANYBAYES_STRIDED = 2 };

enum {
  MANYBAYES_STATUS_OK = 0,
  MANYBAYES_STATUS_INVALID_DATA = 1,
  MANYBAYES_STATUS_UNIDENTIFIED = 2,
  MANYBAYES_STATUS_NOT_CONVERGED = 3,
  MANYBAYES_STATUS_NEW_KEY = 4
};

/// An input in the caller's memory, which is not copied, and is aligned for its elements. All zero, it is left out.
typedef struct manybayes_array {
  const void* data;
  int64_t element;
  int64_t shape[3];  ///< Axes that the argument does not have are 0 or 1.
  int64_t memory;
  int64_t layout;
  int64_t strides[3];  ///< In elements, and only for MANYBAYES_STRIDED.
} manybayes_array;

/// The same for an output. What is left out is not computed.
typedef struct manybayes_out_array {
  void* data;
  int64_t element;
  int64_t shape[3];
  int64_t memory;
  int64_t layout;
  int64_t strides[3];
} manybayes_out_array;

/// Short lists in host memory, which the call copies.
typedef struct manybayes_doubles {
  const double* data;
  int64_t count;
} manybayes_doubles;

typedef struct manybayes_integers {
  const int64_t* data;
  int64_t count;
} manybayes_integers;

/// Such as "1.2.0".
MANYBAYES_C_API const char* manybayes_version(void);
/// Such as "invalid_data".
MANYBAYES_C_API const char* manybayes_status_name(int64_t status);
// NOLINTEND(modernize-use-using)

#endif
