# The native module, and all else that the wheel holds beside Python's files. pyproject.toml turns it on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(
  manybayes_python
  NB_SUPPRESS_WARNINGS
  native/arguments.cpp
  native/calls.cpp
  native/frame_reader.cpp
  native/given_column.cpp
  native/keys.cpp
  native/models.cpp
  native/module.cpp
  native/tables.cpp)
manybayes_own_code(manybayes_python)
target_link_libraries(manybayes_python PRIVATE manybayes)
# Most of the time to compile is spent in nanobind's headers, and most of the time to run is spent in the library.
set_target_properties(manybayes_python nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_target_properties(manybayes_python PROPERTIES OUTPUT_NAME _native)
set_source_files_properties(native/given_column.cpp PROPERTIES COMPILE_OPTIONS -O2)

if(SKBUILD)
  include(wheel.cmake)
endif()
