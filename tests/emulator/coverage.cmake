# What the suite executed of the CUDA backend: every kernel that nvcc compiled, and nearly every line.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_program(MANYBAYES_GCOVR gcovr REQUIRED)

target_compile_options(manybayes_cuda_plain PRIVATE --coverage)
target_link_options(manybayes_plain_flags INTERFACE --coverage)
if(NOT CMAKE_CUDA_FLAGS MATCHES --no-compress) # So that the PTX can be read.
  target_compile_options(manybayes_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--no-compress>)
endif()

set(log ${CMAKE_CURRENT_BINARY_DIR}/executed_kernels.txt)
add_test(NAME emulator.coverage.reset COMMAND find ${CMAKE_CURRENT_BINARY_DIR} ( -name *.gcda -o -path ${log} ) -delete)
set_tests_properties(emulator.coverage.reset PROPERTIES FIXTURES_SETUP no_coverage_yet)
set_tests_properties(emulator.suite.forward PROPERTIES FIXTURES_REQUIRED no_coverage_yet FIXTURES_SETUP coverage)
set_property(TEST emulator.suite.forward APPEND PROPERTY ENVIRONMENT MANYBAYES_EMULATOR_LOG=${log})

add_test(NAME emulator.coverage.kernels
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/kernel_coverage.py --log ${log} --executable
                 $<TARGET_FILE:manybayes_tests_plain> $<TARGET_OBJECTS:manybayes_cuda> COMMAND_EXPAND_LISTS)
add_test(NAME emulator.coverage.own COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_kernel_coverage.py)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/coverage)
add_test(
  NAME emulator.coverage.lines
  COMMAND ${MANYBAYES_GCOVR} --root ${PROJECT_SOURCE_DIR} --filter ${PROJECT_SOURCE_DIR}/kernels/cuda/
          --fail-under-line 95 --print-summary --txt coverage/lines.txt --html-details coverage/index.html
          ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/manybayes_cuda_plain.dir
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
set_tests_properties(emulator.coverage.kernels emulator.coverage.lines PROPERTIES FIXTURES_REQUIRED coverage)
set_tests_properties(emulator.coverage.lines PROPERTIES RUN_SERIAL ON) # Any emulated run writes to the counts.
