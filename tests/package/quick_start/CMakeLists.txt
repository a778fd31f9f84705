# A user's project, which knows only the installed package or a git URL.
cmake_minimum_required(VERSION 3.25)
project(quick_start LANGUAGES CXX)

if(MANYBAYES_GIT)
  include(FetchContent)
  FetchContent_Declare(manybayes GIT_REPOSITORY ${MANYBAYES_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(manybayes)
else()
  find_package(manybayes REQUIRED)
endif()

add_executable(quick_start ../../../examples/quick_start.cpp)
target_link_libraries(quick_start PRIVATE manybayes::manybayes)
target_compile_options(quick_start PRIVATE -Wall -Wextra -Wpedantic -Werror)
