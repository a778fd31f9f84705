// The C interface of manybayes, for C99 and for every language that can call C.
//
// Each function, struct and field is the C++ one of the same name, whose header in manybayes/ documents it. What
// follows holds throughout, and the comments below say only what differs.
//
// - A function that can fail returns null, or an error that the caller frees. No exception escapes.
// - A function that makes a handle puts it in its last argument, or null if it fails. Handles may be freed in any
//   order. Calls that take a handle as const may run concurrently; any other call needs that handle alone.
// - Zero in a field means "left out", or the default. A null `options` means all the defaults.
// - A struct that starts with `size` may gain fields at its end: set `size` to the struct's sizeof. The fields that an
//   older caller lacks count as zero, and those that a newer caller adds must be zero. Other structs never change.
//   Where the library lends you a struct, its `size` says which fields it has.
// - Every field takes a multiple of 8 bytes, so no struct has padding.
// - Nothing that you pass is kept after the call, but for device arrays, a stream and an allocator.
// - A callback must return to the library: no longjmp, panic or exception.
// - Texts end with a zero byte unless they have a length. An empty list may have a null `data`, in either direction.
#ifndef MANYBAYES_H
#define MANYBAYES_H

#include "manybayes/c/context.h"
#include "manybayes/c/errors.h"
#include "manybayes/c/files.h"
#include "manybayes/c/key_index.h"
#include "manybayes/c/pooling.h"
#include "manybayes/c/posterior.h"
#include "manybayes/c/prior.h"
#include "manybayes/c/summary.h"

#endif
