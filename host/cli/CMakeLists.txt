find_package(CLI11 2.1 REQUIRED)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS parquet.py)
file(READ parquet.py script)
file(CONFIGURE OUTPUT parquet_script.hpp CONTENT [[inline constexpr auto parquet_script = R"python(@script@)python";]] @ONLY)

# The command is a client of the public API. Its objects are a library, so that the tests can link them again with an
# emulated CUDA backend.
add_library(
  manybayes_command_objects OBJECT
  ../files/file.cpp # It replaces a prior file and its results as the library does a model file.
  arguments.cpp
  backend.cpp
  commands.cpp
  destination.cpp
  history.cpp
  main.cpp
  messages.cpp
  mixed.cpp
  output.cpp
  parquet.cpp
  prior_file.cpp
  report.cpp)
manybayes_own_code(manybayes_command_objects)
manybayes_unite(manybayes_command_objects)
target_include_directories(manybayes_command_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(manybayes_command_objects PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
# CLI11 takes longer to optimise than it will ever run.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>)

add_executable(manybayes_command)
target_link_libraries(manybayes_command PRIVATE manybayes_command_objects manybayes)
set_target_properties(manybayes_command PROPERTIES OUTPUT_NAME manybayes)
