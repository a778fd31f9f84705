# The library once more, with a backend that goes wrong on request where the CUDA one would be.
manybayes_part(manybayes_faulty_backend faulty_backend.cpp)
manybayes_library(manybayes_faulty manybayes_faulty_backend STATIC)

add_executable(manybayes_fault_tests failure_test.cpp verification_test.cpp ../support/device_memory_absent.cpp)
target_sources(manybayes_fault_tests PRIVATE draws_test.cpp pooling_test.cpp upkeep_test.cpp)
manybayes_own_code(manybayes_fault_tests)
manybayes_unite(manybayes_fault_tests)
target_compile_options(manybayes_fault_tests PRIVATE $<$<CONFIG:Release>:-Og>)
target_link_libraries(manybayes_fault_tests PRIVATE manybayes_faulty manybayes_test_support)
manybayes_add_suite(library.faults manybayes_fault_tests "*")
target_sources(manybayes_fault_tests PRIVATE evidence_test.cpp)
target_sources(manybayes_fault_tests PRIVATE families_test.cpp)
