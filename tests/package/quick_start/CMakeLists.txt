# A user's project, which knows only the installed package.
cmake_minimum_required(VERSION 3.25)
project(quick_start LANGUAGES CXX)

find_package(manybayes REQUIRED)

add_executable(quick_start ../../../examples/quick_start.cpp)
target_link_libraries(quick_start PRIVATE manybayes::manybayes)
target_compile_options(quick_start PRIVATE -Wall -Wextra -Wpedantic -Werror)
