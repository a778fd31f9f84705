find_package(benchmark REQUIRED)

add_subdirectory(peers)

# It does not link the library, so that a program can pair it with the emulated one.
add_library(
  manybayes_bench_harness STATIC
  harness/agreement.cpp
  harness/script_peers.cpp
  harness/cpu_limits.cpp
  harness/floors.cpp
  harness/ours.cpp
  harness/process.cpp
  harness/settings.cpp
  harness/table.cpp
  harness/timing.cpp
  harness/workload.cpp)
manybayes_own_code(manybayes_bench_harness)
target_link_libraries(manybayes_bench_harness PUBLIC benchmark::benchmark fmt::fmt PRIVATE hwy::hwy TBB::tbb)
configure_file(peers/array_peer.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/array_peer.py COPYONLY)
configure_file(peers/mixed_peer.R ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mixed_peer.R COPYONLY)

add_executable(
  manybayes_bench
  main.cpp
  harness/allocations.cpp
  workloads/backends.cpp
  workloads/by_id.cpp
  workloads/command.cpp
  workloads/draws.cpp
  workloads/evidence.cpp
  workloads/families.cpp
  workloads/fit.cpp
  workloads/pool.cpp
  workloads/predict.cpp
  workloads/ragged.cpp
  workloads/scaling.cpp
  workloads/shared.cpp
  workloads/upkeep.cpp
  workloads/update.cpp)
manybayes_own_code(manybayes_bench)
target_link_libraries(manybayes_bench PRIVATE manybayes_bench_harness manybayes_bench_peers manybayes)

if(MANYBAYES_HAS_CUDA)
  add_subdirectory(gpu)
endif()

find_package(GTest REQUIRED)
add_executable(manybayes_bench_tests harness/harness_test.cpp)
manybayes_own_code(manybayes_bench_tests)
target_link_libraries(manybayes_bench_tests PRIVATE manybayes_bench_harness GTest::gtest_main)
add_test(NAME bench.harness COMMAND manybayes_bench_tests)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME bench.report COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/report/test_report.py)

# Every workload with a few models, through to its tables. The filter keeps the docs as they are.
add_test(NAME bench.smoke COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/report/run.py --build
                                  ${PROJECT_BINARY_DIR} --filter .)
set_tests_properties(bench.smoke PROPERTIES ENVIRONMENT "MANYBAYES_BENCH_SHRINK=10000;MANYBAYES_BENCH_NUMPY=;MANYBAYES_BENCH_TORCH=")
