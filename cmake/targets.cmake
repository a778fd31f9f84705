# The settings that all of the project's own code is compiled with.
function(manybayes_own_code target)
  set(warnings -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${MANYBAYES_WERROR}>:-Werror>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>")
  # Clang blames the callers of stable_sort for what libstdc++ 12 has deprecated inside it. GCC still reports our own uses.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-U__DEPRECATED>)
  # Highway's baseline is then scalar, as with GCC 12. Emulated vectors make a loop of each operation, and Clang takes
  # many minutes over a kernel that inlines thousands.
  target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:HWY_BROKEN_EMU128=1>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
endfunction()

# These are mostly Eigen or JSON. They stay apart, so that the sanitized builds need not compile them again.
set(MANYBAYES_HEAVY_SOURCES [[(prior_factor|json|shared_design)\.cpp$]])

# Most of a file's time goes to its headers, so many are compiled as one.
function(manybayes_unite target)
  if(NOT MANYBAYES_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
  # GCC takes an included source file for a header.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  # Highway has each file of kernels include itself. The command has its own copy of file.cpp, which must be able to
  # stand in for the static library's.
  list(FILTER sources INCLUDE REGEX "_kernels\\.cpp$|(^|/)file\\.cpp$|${MANYBAYES_HEAVY_SOURCES}")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# One part of the library. Parts are object libraries, so that the tests can link the same objects with an emulated
# CUDA backend.
function(manybayes_part target)
  add_library(${target} OBJECT ${ARGN})
  manybayes_own_code(${target})
  manybayes_unite(${target})
  set_target_properties(
    ${target}
    PROPERTIES POSITION_INDEPENDENT_CODE ON
               CXX_VISIBILITY_PRESET hidden
               CUDA_VISIBILITY_PRESET hidden
               VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# The whole library, with `more_parts` for its CUDA backend and whatever else. Further arguments go to add_library.
function(manybayes_library target more_parts)
  add_library(${target} ${ARGN})
  foreach(part manybayes_host manybayes_keys manybayes_files manybayes_table manybayes_records manybayes_reference manybayes_cpu
               manybayes_mixed manybayes_mixed_fit ${more_parts})
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${part}>)
  endforeach()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
