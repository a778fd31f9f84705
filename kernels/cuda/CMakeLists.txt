if(NOT MANYBAYES_HAS_CUDA)
  manybayes_part(manybayes_cuda absent.cpp)
  return()
endif()

set(kernel_sources
    plan.cu
    sort_ids.cu
    absorb/absorb_gram.cu
    absorb/absorb_householder.cu
    absorb/panels.cu
    absorb/shared_design.cu
    absorb/wide_gram.cu
    combine/merge.cu
    combine/records.cu
    combine/screen.cu
    draw/choose.cu
    draw/sample.cu
    iterate/fit.cu
    iterate/link.cu
    learn/evidence.cu
    learn/pool.cu
    predict/describe.cu
    predict/likelihood.cu
    predict/predict_by_teams.cu
    predict/predict_by_threads.cu)
set(host_sources
    backend.cpp
    batch.cpp
    absorb/absorber.cpp
    absorb/driver.cpp
    combine/driver.cpp
    draw/driver.cpp
    iterate/driver.cpp
    learn/evidence.cpp
    learn/pooling.cpp
    predict/driver.cpp
    runtime/call.cpp
    runtime/device.cpp
    runtime/feed.cpp
    runtime/host_arrays.cpp
    runtime/host_groups.cpp
    runtime/libraries.cpp
    runtime/staging.cpp)
list(TRANSFORM kernel_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(TRANSFORM host_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(MANYBAYES_CUDA_KERNEL_SOURCES ${kernel_sources} CACHE INTERNAL "The tests compile these again, for the emulator")
set(MANYBAYES_CUDA_HOST_SOURCES ${host_sources} CACHE INTERNAL "The tests compile these again, for the emulator")

# CMake before 3.31 cannot unite CUDA files. Each folder's are one, and those at the top stay apart.
if(MANYBAYES_UNITY)
  set(separate_sources ${kernel_sources})
  set(kernel_sources)
  foreach(source IN LISTS separate_sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    cmake_path(GET name PARENT_PATH folder)
    if(folder)
      string(APPEND includes_of_${folder} "#include \"kernels/cuda/${name}\"\n")
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${folder}.cu)
      list(APPEND folders ${folder})
    endif()
    list(APPEND kernel_sources ${source})
  endforeach()
  list(REMOVE_DUPLICATES kernel_sources)
  foreach(folder IN LISTS folders)
    file(CONFIGURE OUTPUT ${folder}.cu CONTENT "${includes_of_${folder}}")
  endforeach()
endif()

manybayes_part(manybayes_cuda ${kernel_sources} ${host_sources} runtime/shared_library.cpp)
target_link_libraries(manybayes_cuda PRIVATE CUDA::cudart_static Threads::Threads manybayes_random123 ${CMAKE_DL_LIBS})
set_source_files_properties(runtime/shared_library.cpp PROPERTIES COMPILE_DEFINITIONS
                                                          MANYBAYES_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

# The kernels fuse products by name. If nvcc chose too, one formula could round differently in two kernels.
# With MANYBAYES_WERROR, a kernel that spills registers fails the build.
set(nvcc_options --expt-relaxed-constexpr --fmad=false -Xptxas=--warn-on-spills
                 $<$<BOOL:${MANYBAYES_WERROR}>:--Werror=all-warnings>)
target_compile_options(manybayes_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
