# The CUDA backend, compiled again by the host compiler and run on an emulated device.
# See docs/contributing/testing.md.
if(NOT MANYBAYES_HAS_CUDA)
  add_test(NAME emulator COMMAND ${CMAKE_COMMAND} -E echo "skipped: the emulator needs the CUDA Toolkit's headers")
  set_tests_properties(emulator PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

include(emulate.cmake)
add_subdirectory(runtime)
add_subdirectory(conformance)
add_subdirectory(planted)

# The library but for its CUDA backend, and that backend once for each variant.
manybayes_library(manybayes_without_cuda "" STATIC)
foreach(variant IN LISTS MANYBAYES_EMULATOR_VARIANTS)
  add_library(manybayes_cuda_${variant} OBJECT)
  manybayes_emulated_sources(manybayes_cuda_${variant} ${variant} ${MANYBAYES_CUDA_KERNEL_SOURCES}
                             ${MANYBAYES_CUDA_HOST_SOURCES})
  manybayes_unite(manybayes_cuda_${variant})
endforeach()

manybayes_emulated_executable(manybayes_emulated plain manybayes_command_objects)
manybayes_command_tests(emulated manybayes_emulated cuda)

manybayes_emulator_tests(manybayes_resource_test_objects backend/process_test.cpp backend/resources_test.cpp)
manybayes_unite(manybayes_resource_test_objects)
foreach(variant IN LISTS MANYBAYES_EMULATOR_VARIANTS)
  manybayes_emulated_executable(manybayes_tests_${variant} ${variant} manybayes_test_objects
                                manybayes_resource_test_objects)
endforeach()

set(device_tests "*/cuda:Emulated*")
manybayes_emulated_suite(emulator.suite.forward manybayes_tests_plain forward ${device_tests})
foreach(order reverse random)
  manybayes_emulated_suite(emulator.suite.${order} manybayes_tests_plain ${order} "${device_tests}-*Large*")
endforeach()

if(address IN_LIST MANYBAYES_EMULATOR_VARIANTS)
  include(sanitized.cmake)
  add_subdirectory(coalescing)
endif()
if(MANYBAYES_THOROUGH_TESTS)
  include(coverage.cmake)
endif()
