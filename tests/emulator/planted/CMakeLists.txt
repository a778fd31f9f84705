# The emulator's own tests.
manybayes_emulator_tests(manybayes_planted_test_objects planted_test.cpp)
foreach(variant IN LISTS MANYBAYES_EMULATOR_VARIANTS)
  set(target manybayes_emulator_tests_${variant})
  add_executable(${target})
  manybayes_emulated_sources(${target} ${variant} bugs.cu ../conformance/probes.cu)
  target_link_libraries(${target} PRIVATE manybayes_planted_test_objects manybayes_conformance_objects
                                          manybayes_emulator)
  manybayes_emulated_suite(emulator.own.${variant} ${target} forward *)
endforeach()

# A kernel that spills registers fails CI's build. This shows that the backend's options do have that effect.
if(MANYBAYES_WERROR)
  add_library(manybayes_planted_spill OBJECT EXCLUDE_FROM_ALL spill.cu)
  target_compile_options(manybayes_planted_spill PRIVATE $<TARGET_PROPERTY:manybayes_cuda,COMPILE_OPTIONS>)
  add_test(NAME nvcc.refuses_spills COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} -t manybayes_planted_spill)
  set_tests_properties(nvcc.refuses_spills PROPERTIES PASS_REGULAR_EXPRESSION "error *: Registers are spilled")
endif()
