# The objects that were compiled for ThreadSanitizer, linked with load_trace.cpp in the place of its library.
manybayes_emulator_tests(manybayes_coalescing_objects coalescing_test.cpp)
add_library(manybayes_load_patterns OBJECT)
manybayes_emulated_sources(manybayes_load_patterns thread patterns.cu)

add_executable(manybayes_coalescing load_trace.cpp $<TARGET_OBJECTS:manybayes_cuda_thread>
                                    $<TARGET_OBJECTS:manybayes_load_patterns>)
manybayes_own_code(manybayes_coalescing)
target_link_libraries(manybayes_coalescing PRIVATE manybayes_coalescing_objects manybayes_without_cuda
                                                   manybayes_emulator manybayes_cuda_headers fmt::fmt)
manybayes_emulated_suite(emulator.coalescing manybayes_coalescing forward *)
