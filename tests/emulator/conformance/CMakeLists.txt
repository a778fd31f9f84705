add_library(manybayes_conformance_objects OBJECT conformance_test.cpp)
manybayes_own_code(manybayes_conformance_objects)
target_compile_options(manybayes_conformance_objects PRIVATE -O0)
target_link_libraries(manybayes_conformance_objects PRIVATE manybayes_cuda_headers GTest::gtest_main)

# For real hardware.
add_executable(manybayes_conformance probes.cu)
manybayes_own_code(manybayes_conformance)
target_link_libraries(manybayes_conformance PRIVATE manybayes_conformance_objects CUDA::cublas CUDA::cusolver)
add_test(NAME gpu.conformance COMMAND manybayes_conformance)
set_tests_properties(gpu.conformance PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU")
