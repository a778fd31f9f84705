cmake_minimum_required(VERSION 3.25)
project(
  manybayes
  VERSION 0.1.0
  DESCRIPTION "Many small Bayesian regressions at once"
  LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  option(BUILD_SHARED_LIBS "Build a shared library" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()
option(MANYBAYES_CUDA "Build the CUDA backend if the CUDA Toolkit is found" ON)
option(MANYBAYES_WERROR "Treat compiler warnings as errors" OFF)
option(MANYBAYES_PYTHON "Build the Python module" ${SKBUILD})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/targets.cmake)
include(cmake/checking.cmake)

add_subdirectory(kernels)
add_subdirectory(host)

manybayes_library(manybayes manybayes_cuda)
add_library(manybayes::manybayes ALIAS manybayes)

add_subdirectory(host/cli)
include(cmake/install.cmake)
if(MANYBAYES_PYTHON)
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  set(MANYBAYES_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared
      CACHE PATH "Public data sets and right answers; tests that need them skip without it")
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
