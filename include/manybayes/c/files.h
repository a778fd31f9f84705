// Model files, and what they hold beside the models. See manybayes/attachments.hpp.
#ifndef MANYBAYES_C_FILES_H
#define MANYBAYES_C_FILES_H

#include "manybayes/c/errors.h"

// NOLINTBEGIN(modernize-use-using)
enum { MANYBAYES_FILE_SUMMARY = 0, MANYBAYES_FILE_POSTERIOR = 1 };

typedef struct manybayes_texts {
  const char* const* data;
  int64_t count;
} manybayes_texts;

typedef struct manybayes_categories {
  const char* column;
  manybayes_texts values;
} manybayes_categories;

/// Null means no such column.
typedef struct manybayes_column_roles {
  uint64_t size;
  const char* target;
  manybayes_texts features;
  int64_t intercept;
  manybayes_texts keys;
  const char* weights;
  const char* counts;
  const char* time;
  int64_t dates;
  const char* logit_offsets;
  const manybayes_categories* categories;
  int64_t categorical_count;
  manybayes_texts by_value;
  const char* trials;
  manybayes_texts trends;
  manybayes_texts percentages;
  manybayes_texts missing;
  const char* exposure;
} manybayes_column_roles;

/// For saving, the caller lends what it likes, and leaves the rest null. Loading fills it in with what `owner` holds,
/// until `manybayes_attachments_release`. In between it may be saved again, and its keys may grow, but it cannot be
/// loaded into again. Never free those keys or that prior: to keep one, copy it.
typedef struct manybayes_attachments {
  uint64_t size;
  void* owner;
  manybayes_key_index* keys;
  const manybayes_column_roles* columns;
  const manybayes_prior* prior;
  const int64_t* pooled;  ///< One of MANYBAYES_POOLED_NOISE_*.
  double variance_floor;  ///< Zero means none.
  const char* history;
  const int64_t* method;  ///< One of MANYBAYES_POOL_*.
} manybayes_attachments;

/// In all four, `attachments` may be null.
MANYBAYES_C_API manybayes_error* manybayes_posterior_save(const manybayes_posterior* posterior, const char* path,
                                                          const manybayes_attachments* attachments);
MANYBAYES_C_API manybayes_error* manybayes_summary_save(const manybayes_summary* summary, const char* path,
                                                        const manybayes_attachments* attachments);
MANYBAYES_C_API manybayes_error* manybayes_posterior_load(const manybayes_context* context, const char* path,
                                                          manybayes_attachments* attachments,
                                                          manybayes_posterior** posterior);
MANYBAYES_C_API manybayes_error* manybayes_summary_load(const manybayes_context* context, const char* path,
                                                        manybayes_attachments* attachments,
                                                        manybayes_summary** summary);

typedef struct manybayes_bytes {
  const char* data;
  int64_t count;
} manybayes_bytes;

/// The same in memory. The caller frees what `to_bytes` gives with `manybayes_bytes_free`.
MANYBAYES_C_API manybayes_error* manybayes_posterior_to_bytes(const manybayes_posterior* posterior,
                                                              const manybayes_attachments* attachments,
                                                              manybayes_bytes* bytes);
MANYBAYES_C_API manybayes_error* manybayes_summary_to_bytes(const manybayes_summary* summary,
                                                            const manybayes_attachments* attachments,
                                                            manybayes_bytes* bytes);
MANYBAYES_C_API manybayes_error* manybayes_posterior_from_bytes(const manybayes_context* context,
                                                                const manybayes_bytes* bytes,
                                                                manybayes_attachments* attachments,
                                                                manybayes_posterior** posterior);
MANYBAYES_C_API manybayes_error* manybayes_summary_from_bytes(const manybayes_context* context,
                                                              const manybayes_bytes* bytes,
                                                              manybayes_attachments* attachments,
                                                              manybayes_summary** summary);
MANYBAYES_C_API void manybayes_bytes_free(manybayes_bytes* bytes);

/// Frees what loading put there, and sets the fields to null.
MANYBAYES_C_API void manybayes_attachments_release(manybayes_attachments* attachments);

MANYBAYES_C_API manybayes_error* manybayes_file_kind(const char* path, int64_t* kind);
// NOLINTEND(modernize-use-using)

#endif
