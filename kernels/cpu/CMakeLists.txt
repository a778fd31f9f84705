manybayes_part(
  manybayes_cpu
  backend.cpp
  batch.cpp
  segments.cpp
  sort_by_id.cpp
  absorb/absorb_kernels.cpp
  absorb/by_range.cpp
  absorb/driver.cpp
  absorb/long_models.cpp
  absorb/range_kernels.cpp
  absorb/range_plan.cpp
  absorb/shared_design.cpp
  absorb/shared_driver.cpp
  combine/driver.cpp
  draw/draw_kernels.cpp
  draw/driver.cpp
  iterate/driver.cpp
  iterate/fit_kernels.cpp
  learn/evidence.cpp
  learn/evidence_kernels.cpp
  learn/pool_kernels.cpp
  learn/pooling.cpp
  predict/describe.cpp
  predict/driver.cpp
  predict/query_kernels.cpp
  runtime/scratch.cpp
  runtime/threads.cpp)
target_link_libraries(manybayes_cpu PRIVATE hwy::hwy TBB::tbb Eigen3::Eigen manybayes_random123 fmt::fmt Threads::Threads)

# Without contraction, a formula has the same bits wherever it is inlined. The kernels fuse explicitly.
target_compile_options(manybayes_cpu PRIVATE -ffp-contract=off -fno-math-errno)
# Scalars that the compiler packs into vectors by itself only stall on the stores that made them.
target_compile_options(manybayes_cpu PRIVATE -fno-tree-slp-vectorize)
# So do the addresses of picked rows, which it would work out in vectors and take apart again.
set_source_files_properties(absorb/range_kernels.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)

# Vectors must have a size that is known at compile time, and the x86 sets named here add nothing for float64.
set(unwanted_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128 HWY_RVV)
if(hwy_VERSION VERSION_GREATER_EQUAL 1.0.7)
  list(APPEND unwanted_targets HWY_AVX3_ZEN4 HWY_AVX3_SPR)
endif()
list(JOIN unwanted_targets "|" unwanted_targets)
target_compile_definitions(manybayes_cpu PRIVATE "HWY_DISABLED_TARGETS=(${unwanted_targets})")
