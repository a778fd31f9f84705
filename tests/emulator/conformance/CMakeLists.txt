manybayes_emulator_tests(manybayes_conformance_objects conformance_test.cpp)

# For real hardware.
add_executable(manybayes_conformance probes.cu)
manybayes_own_code(manybayes_conformance)
target_link_libraries(manybayes_conformance PRIVATE manybayes_conformance_objects CUDA::cudart_static CUDA::cublas
                                                    CUDA::cusolver)
add_test(NAME gpu.conformance COMMAND manybayes_conformance)
set_tests_properties(gpu.conformance PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU")
