// Builds only where clang has its fuzzing runtime, and can compile the C++20 of GCC's standard library.
static_assert(__clang_major__ >= 16);

extern "C" int LLVMFuzzerTestOneInput() { return 0; }
