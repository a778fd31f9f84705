// Where models live and are computed. See manybayes/context.hpp.
#ifndef MANYBAYES_C_CONTEXT_H
#define MANYBAYES_C_CONTEXT_H

#include "manybayes/c/errors.h"

// NOLINTBEGIN(modernize-use-using)
typedef struct manybayes_cpu_options {
  uint64_t size;
  int64_t threads;
} manybayes_cpu_options;

typedef struct manybayes_cuda_options {
  uint64_t size;
  const int64_t* device;  ///< Null means the calling thread's current device.
  void* stream;           ///< A cudaStream_t.
  int64_t staging_bytes;  ///< Zero means 64 MiB.
  /// Give both or neither. `allocate` returns null if it fails. They may run on several threads at once, and until
  /// the context and all its models have been freed.
  void* (*allocate)(void* user_data, uint64_t bytes, void* stream);
  void (*deallocate)(void* user_data, void* memory, uint64_t bytes, void* stream);
  void* user_data;
} manybayes_cuda_options;

typedef struct manybayes_verify_options {
  uint64_t size;
  int64_t sample;  ///< Zero means 64, and INT64_MAX all.
  uint64_t seed;
} manybayes_verify_options;

/// The texts live as long as the handle.
typedef struct manybayes_context_info {
  uint64_t size;
  const char* name;
  const char* hardware;
  const char* reason;
  int64_t device;  ///< -1 if it is not a GPU.
} manybayes_context_info;

typedef struct manybayes_discrepancy {
  char call[64];
  char quantity[64];
  int64_t model;
  double error;
  double allowed;
} manybayes_discrepancy;

typedef struct manybayes_verification {
  uint64_t size;
  int64_t calls;
  int64_t models;
  int64_t failed_models;
  manybayes_discrepancy worst;
} manybayes_verification;

MANYBAYES_C_API manybayes_error* manybayes_context_automatic(const manybayes_cpu_options* cpu,
                                                             const manybayes_cuda_options* cuda,
                                                             manybayes_context** context);
MANYBAYES_C_API manybayes_error* manybayes_context_cpu(const manybayes_cpu_options* options,
                                                       manybayes_context** context);
MANYBAYES_C_API manybayes_error* manybayes_context_cuda(const manybayes_cuda_options* options,
                                                        manybayes_context** context);
MANYBAYES_C_API manybayes_error* manybayes_context_reference(manybayes_context** context);
MANYBAYES_C_API manybayes_error* manybayes_context_verifying(const manybayes_context* context,
                                                             const manybayes_verify_options* options,
                                                             manybayes_context** verifying);
MANYBAYES_C_API void manybayes_context_free(manybayes_context* context);

MANYBAYES_C_API manybayes_error* manybayes_context_get_info(const manybayes_context* context,
                                                            manybayes_context_info* out);
MANYBAYES_C_API manybayes_error* manybayes_context_verification(const manybayes_context* context,
                                                                manybayes_verification* out);
MANYBAYES_C_API manybayes_error* manybayes_context_wait(const manybayes_context* context);
// NOLINTEND(modernize-use-using)

#endif
