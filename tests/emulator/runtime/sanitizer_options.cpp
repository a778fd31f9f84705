// The sanitizers' defaults in every emulated executable, so that running one by hand is the same as through CTest.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "allocator_may_return_null=1"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }
extern "C" const char* __tsan_default_options() { return "halt_on_error=1:allocator_may_return_null=1"; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
