option(MANYBAYES_BENCH_PEERS "Build the benchmarks' peers for this processor; needs OpenMP, OpenBLAS and LIBXSMM" OFF)

if(NOT MANYBAYES_BENCH_PEERS)
  add_library(manybayes_bench_peers STATIC absent.cpp)
  manybayes_own_code(manybayes_bench_peers)
  return()
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
find_library(LIBXSMM_LIBRARY xsmm REQUIRED)

# Shared, with hidden symbols, so that the linker cannot swap native template code for portable code or the reverse.
add_library(manybayes_bench_peers SHARED bandit.cpp fixed_fit.cpp fixed_predict.cpp lapack.cpp newton.cpp online.cpp
                                         present.cpp scatter.cpp)
manybayes_own_code(manybayes_bench_peers)
set_target_properties(manybayes_bench_peers PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(manybayes_bench_peers PRIVATE -O3 -march=native -ffp-contract=fast -fno-math-errno)
target_compile_options(manybayes_bench_peers PRIVATE -Wno-maybe-uninitialized -Wno-uninitialized) # In GCC 12's AVX-512 header.
target_compile_definitions(manybayes_bench_peers PRIVATE NDEBUG EIGEN_DONT_PARALLELIZE)
target_link_libraries(manybayes_bench_peers PRIVATE Boost::headers Eigen3::Eigen OpenMP::OpenMP_CXX ${LIBXSMM_LIBRARY}
                                                    PkgConfig::OpenBLAS ${CMAKE_DL_LIBS})
