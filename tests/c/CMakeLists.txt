# The C interface, from strict C99. tests/package builds the same program through pkg-config.
enable_language(C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

function(manybayes_c_objects target)
  add_library(${target} OBJECT ${ARGN})
  manybayes_own_code(${target})
  target_compile_options(${target} PRIVATE -O0) # They take longer to optimise than to run.
endfunction()

manybayes_c_objects(manybayes_c_support support.c)
manybayes_c_objects(manybayes_c_test_objects acting.c errors.c families.c files.c fitting.c main.c pooling.c)
add_executable(manybayes_c_tests)
target_link_libraries(manybayes_c_tests PRIVATE manybayes_c_test_objects manybayes_c_support manybayes Threads::Threads m)
add_test(NAME c.host COMMAND manybayes_c_tests)

add_executable(manybayes_c_zero_byte zero_byte.cpp)
manybayes_own_code(manybayes_c_zero_byte)
target_compile_options(manybayes_c_zero_byte PRIVATE -O0)
target_link_libraries(manybayes_c_zero_byte PRIVATE manybayes)
add_test(NAME c.zero_byte COMMAND manybayes_c_zero_byte)

if(BUILD_SHARED_LIBS)
  add_executable(manybayes_c_unloading unloading.c)
  manybayes_own_code(manybayes_c_unloading)
  target_link_libraries(manybayes_c_unloading PRIVATE ${CMAKE_DL_LIBS})
  add_test(NAME c.unloading COMMAND manybayes_c_unloading $<TARGET_FILE:manybayes>)
endif()

add_executable(manybayes_c_example ../../examples/quick_start.c)
manybayes_own_code(manybayes_c_example)
target_link_libraries(manybayes_c_example PRIVATE manybayes)
add_test(NAME c.quick_start COMMAND manybayes_c_example)
set_tests_properties(c.quick_start PROPERTIES PASS_REGULAR_EXPRESSION "^slope 2.00 .- 0.17\n$")

if(MANYBAYES_HAS_CUDA)
  manybayes_c_objects(manybayes_c_device_objects device.c)
  target_link_libraries(manybayes_c_device_objects PRIVATE manybayes_cuda_headers)
  manybayes_emulated_executable(manybayes_c_device_tests plain manybayes_c_device_objects manybayes_c_support manybayes_c)
  add_test(NAME c.emulated COMMAND manybayes_c_device_tests)
endif()
