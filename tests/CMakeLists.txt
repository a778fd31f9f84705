find_package(GTest REQUIRED)

# The suite that every backend must pass. It sees only the public API, and is compiled once for all the executables
# that run it. Any directory may add to it with target_sources.
add_library(manybayes_test_objects OBJECT)
manybayes_own_code(manybayes_test_objects)
manybayes_unite(manybayes_test_objects)
# Optimising assertions takes longer than running them.
target_compile_options(manybayes_test_objects PRIVATE $<$<CONFIG:Release>:-Og>)

add_executable(manybayes_tests)
target_link_libraries(manybayes_tests PRIVATE manybayes_test_objects manybayes)
if(MANYBAYES_HAS_CUDA)
  # Only the headers: each executable brings its own runtime, real or emulated.
  target_include_directories(manybayes_test_objects SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(manybayes_tests PRIVATE CUDA::cudart_static)
endif()

# Runs the tests of `executable` that match a GoogleTest filter. They count as skipped if none of them passes or fails.
function(manybayes_add_suite name executable filter)
  add_test(NAME ${name} COMMAND ${executable} --gtest_filter=${filter} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT MANYBAYES_SHARED_DIR=${MANYBAYES_SHARED_DIR}
                                          SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests..[^F]*$")
endfunction()

manybayes_add_suite(library.host manybayes_tests "-*/reference:*/cpu*:*/cuda")
manybayes_add_suite(library.reference manybayes_tests "*/reference")
manybayes_add_suite(library.cpu manybayes_tests "*/cpu")
manybayes_add_suite(library.cpu.older_simd manybayes_tests "*/cpu_*")
manybayes_add_suite(library.cuda manybayes_tests "*/cuda")

add_subdirectory(support)
add_subdirectory(library)
add_subdirectory(numerics)
add_subdirectory(faults)
add_subdirectory(files)
add_subdirectory(command)
add_subdirectory(fuzz)
add_subdirectory(package)
if(MANYBAYES_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(families)
add_subdirectory(emulator)
add_subdirectory(resilience)
add_subdirectory(c)
add_subdirectory(compat)
add_subdirectory(docs)
add_subdirectory(layout)
add_subdirectory(bundle)
