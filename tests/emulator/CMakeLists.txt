# The CUDA backend, compiled again by the host compiler and run on an emulated device. See docs/testing.md.
if(NOT MANYBAYES_HAS_CUDA)
  add_test(NAME emulator COMMAND ${CMAKE_COMMAND} -E echo "skipped: the emulator needs the CUDA Toolkit's headers")
  set_tests_properties(emulator PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
find_package(GTest REQUIRED)
include(emulate.cmake)
add_subdirectory(runtime)
add_subdirectory(conformance)

# The emulator's own tests.
add_library(manybayes_emulator_test_objects OBJECT planted/planted_test.cpp)
manybayes_own_code(manybayes_emulator_test_objects)
target_compile_options(manybayes_emulator_test_objects PRIVATE -O0)
target_link_libraries(manybayes_emulator_test_objects PRIVATE GTest::gtest_main)
foreach(variant IN LISTS MANYBAYES_EMULATOR_VARIANTS)
  set(target manybayes_emulator_tests_${variant})
  add_executable(${target})
  manybayes_emulated_sources(${target} ${variant} planted/bugs.cu conformance/probes.cu)
  target_link_libraries(${target} PRIVATE manybayes_emulator_test_objects manybayes_conformance_objects
                                          manybayes_emulator)
  add_test(NAME emulator.own.${variant} COMMAND ${target} --gtest_death_test_style=threadsafe)
  set_tests_properties(emulator.own.${variant} PROPERTIES ENVIRONMENT OPENBLAS_NUM_THREADS=1)
endforeach()

if(NOT MANYBAYES_CUDA_KERNEL_SOURCES)
  return()
endif()

manybayes_library(manybayes_without_cuda "" STATIC)
foreach(variant IN LISTS MANYBAYES_EMULATOR_VARIANTS)
  add_library(manybayes_cuda_${variant} OBJECT)
  manybayes_emulated_sources(manybayes_cuda_${variant} ${variant} ${MANYBAYES_CUDA_KERNEL_SOURCES}
                             ${MANYBAYES_CUDA_HOST_SOURCES})
  target_link_libraries(manybayes_cuda_${variant} PRIVATE fmt::fmt)
endforeach()

if(TARGET manybayes_command_objects)
  manybayes_emulated_executable(manybayes_emulated plain manybayes_command_objects)
  if(COMMAND manybayes_command_tests)
    manybayes_command_tests(emulated manybayes_emulated cuda)
  endif()
endif()

if(TARGET manybayes_test_objects)
  foreach(variant IN LISTS MANYBAYES_EMULATOR_VARIANTS)
    manybayes_emulated_executable(manybayes_tests_${variant} ${variant} manybayes_test_objects GTest::gtest_main)
  endforeach()
endif()
