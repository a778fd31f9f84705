find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_library(MANYBAYES_OPENBLAS openblas REQUIRED)

# CUDA 13 moved Thrust to a folder of its own.
add_library(manybayes_cuda_headers INTERFACE)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE thrust_directories)
target_include_directories(manybayes_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${thrust_directories})

add_library(
  manybayes_emulator OBJECT
  capture.cpp
  cublas.cpp
  cusolver.cpp
  device.cpp
  events.cpp
  fiber.cpp
  grid.cpp
  launch.cpp
  memory.cpp
  sanitizer_options.cpp
  shared_library.cpp
  streams.cpp)
manybayes_own_code(manybayes_emulator)
# The scheduler's own state is shared between fibers without any synchronisation that a sanitizer should see.
target_compile_options(manybayes_emulator PRIVATE -O2 -fno-sanitize=all)
target_link_libraries(manybayes_emulator PRIVATE manybayes_cuda_headers Boost::context fmt::fmt Threads::Threads
                                                 ${MANYBAYES_OPENBLAS} ${CMAKE_DL_LIBS})
target_link_options(manybayes_emulator INTERFACE LINKER:--export-dynamic-symbol=cublas*
                    LINKER:--export-dynamic-symbol=cusolver*)
