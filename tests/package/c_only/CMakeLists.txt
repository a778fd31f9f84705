# A user's project with no C++ in it.
cmake_minimum_required(VERSION 3.25)
project(c_only LANGUAGES C)

find_package(manybayes REQUIRED)

add_executable(c_only ../../../examples/quick_start.c)
target_link_libraries(c_only PRIVATE manybayes::manybayes)
