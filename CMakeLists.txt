cmake_minimum_required(VERSION 3.25)
set(parent_version "${CMAKE_PROJECT_VERSION}")
project(
  manybayes
  VERSION 2.0.0
  DESCRIPTION "Many small Bayesian regressions at once"
  LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" OFF)
  option(BUILD_SHARED_LIBS "Build a shared library" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
elseif(parent_version STREQUAL "")
  # project() lends our version to a parent that states none, whose packages would then carry it.
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()
option(MANYBAYES_CUDA "Build the CUDA backend if the CUDA Toolkit is found" ON)
option(MANYBAYES_COMMAND "Build the manybayes command" ${PROJECT_IS_TOP_LEVEL})
option(MANYBAYES_INSTALL "Add the rules that install manybayes" ${PROJECT_IS_TOP_LEVEL})
option(MANYBAYES_WERROR "Treat compiler warnings as errors" OFF)
option(MANYBAYES_UNITY "Compile many files as one, which is faster from clean and slower after an edit" ON)
option(MANYBAYES_PYTHON "Build the Python module" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/targets.cmake)
include(cmake/checking.cmake)

# A parent with no build type would get unoptimised kernels. These variables end with our directory.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  foreach(language CXX CUDA)
    string(STRIP "${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_RELEASE}" CMAKE_${language}_FLAGS)
  endforeach()
endif()

add_subdirectory(kernels)
add_subdirectory(host)
include(cmake/library.cmake)

if(MANYBAYES_COMMAND)
  add_subdirectory(host/cli)
endif()
if(MANYBAYES_INSTALL)
  include(cmake/install.cmake)
endif()
if(MANYBAYES_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL AND MANYBAYES_INSTALL)
  include(cmake/packages.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  if(NOT MANYBAYES_COMMAND OR NOT MANYBAYES_INSTALL)
    message(FATAL_ERROR "The tests need MANYBAYES_COMMAND and MANYBAYES_INSTALL. Turn those on, or BUILD_TESTING off.")
  endif()
  set(MANYBAYES_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared
      CACHE PATH "Public data sets and right answers; tests that need them skip without it")
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
