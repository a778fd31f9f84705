add_library(manybayes_test_support OBJECT backend_test.cpp buffer.cpp compare.cpp draws.cpp families.cpp
                                          generate.cpp hard_cases.cpp results.cpp table.cpp)
manybayes_own_code(manybayes_test_support)
manybayes_unite(manybayes_test_support)
target_compile_options(manybayes_test_support PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(manybayes_test_support PUBLIC GTest::gtest GTest::gtest_main hwy::hwy Threads::Threads)
# So that it sees the SIMD targets that the CPU backend is built for.
target_compile_definitions(manybayes_test_support PRIVATE $<TARGET_PROPERTY:manybayes_cpu,COMPILE_DEFINITIONS>)

add_library(manybayes_older_simd MODULE older_simd.cpp)
manybayes_own_code(manybayes_older_simd)
target_link_libraries(manybayes_older_simd PRIVATE hwy::hwy)

# CMake does not pass one object library's objects on through another.
target_link_libraries(manybayes_test_objects PUBLIC manybayes_test_support)
target_sources(manybayes_test_objects INTERFACE $<TARGET_OBJECTS:manybayes_test_support>)

if(MANYBAYES_HAS_CUDA)
  target_sources(manybayes_test_objects PRIVATE device_memory.cpp)
else()
  target_sources(manybayes_test_objects PRIVATE device_memory_absent.cpp)
endif()
