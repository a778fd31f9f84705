# Every public operation under injected failures, and from many threads. See docs/contributing/testing.md.
if(NOT MANYBAYES_HAS_CUDA OR MANYBAYES_SANITIZE)
  add_test(NAME resilience COMMAND ${CMAKE_COMMAND} -E echo "skipped: it needs the emulator, and no MANYBAYES_SANITIZE")
  set_tests_properties(resilience PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

function(manybayes_resilience_objects target)
  manybayes_emulator_tests(${target} ${ARGN})
  manybayes_unite(${target})
  target_compile_options(${target} PRIVATE -Og)
endfunction()

manybayes_resilience_objects(manybayes_operation_objects operations.cpp platforms.cpp scene.cpp
                             ../support/device_memory.cpp)

manybayes_resilience_objects(manybayes_failure_objects failure_test.cpp injection.cpp owners_failure_test.cpp)
manybayes_emulated_executable(manybayes_failure_tests plain manybayes_failure_objects manybayes_operation_objects
                              manybayes_c)
target_sources(manybayes_failure_tests PRIVATE heap.cpp)
manybayes_own_code(manybayes_failure_tests)
manybayes_emulated_suite(resilience.failures manybayes_failure_tests forward *)

if(MANYBAYES_THOROUGH_TESTS)
  manybayes_emulated_executable(manybayes_failure_tests_address address manybayes_failure_objects
                                manybayes_operation_objects manybayes_c)
  manybayes_emulated_suite(resilience.failures.address manybayes_failure_tests_address forward
                           "*Device/*_update_shared:*Device/*_fit_and_describe:*Device/*_add_models:*Device/*_merge")

  manybayes_resilience_objects(manybayes_concurrency_objects concurrency_test.cpp)
  manybayes_emulated_executable(manybayes_concurrency_tests thread manybayes_concurrency_objects
                                manybayes_operation_objects)
  manybayes_instrumented_parts(manybayes_concurrency_tests thread -O0 host keys files records cpu reference)
  target_link_options(manybayes_concurrency_tests PRIVATE LINKER:--wrap=pthread_mutex_unlock)
  manybayes_emulated_suite(resilience.threads manybayes_concurrency_tests forward *)
endif()
