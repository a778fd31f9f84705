# The command is a client of the public API. Its objects are a library, so that the tests can link them again with an
# emulated CUDA backend.
find_package(CLI11 2.1 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(Iconv REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

add_library(
  manybayes_command_objects OBJECT
  arguments.cpp
  backend.cpp
  fit.cpp
  header.cpp
  input.cpp
  main.cpp
  numbers.cpp
  output.cpp
  predict.cpp
  prior_file.cpp
  records.cpp
  show.cpp
  table.cpp
  text.cpp)
manybayes_own_code(manybayes_command_objects)
target_include_directories(manybayes_command_objects SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
target_link_libraries(
  manybayes_command_objects PRIVATE CLI11::CLI11 FastFloat::fast_float fmt::fmt Iconv::Iconv
                                    nlohmann_json::nlohmann_json Threads::Threads ${UTF8PROC_LIBRARY})

add_executable(manybayes_command)
target_link_libraries(manybayes_command PRIVATE manybayes_command_objects manybayes)
set_target_properties(manybayes_command PROPERTIES OUTPUT_NAME manybayes)
