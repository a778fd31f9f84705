# libFuzzer on all that reads a file. See docs/contributing/testing.md.

function(manybayes_can_fuzz result clang)
  execute_process(COMMAND ${clang} -fsanitize=fuzzer,address,undefined ${CMAKE_CURRENT_SOURCE_DIR}/probe.cpp -o probe
                  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(MANYBAYES_THOROUGH_TESTS AND NOT MANYBAYES_SANITIZE)
  find_program(MANYBAYES_FUZZ_COMPILER NAMES clang++-19 clang++ VALIDATOR manybayes_can_fuzz)
endif()
if(NOT MANYBAYES_THOROUGH_TESTS OR MANYBAYES_SANITIZE OR NOT MANYBAYES_FUZZ_COMPILER)
  add_test(NAME fuzz COMMAND ${CMAKE_COMMAND} -E echo
                             "skipped: it needs MANYBAYES_THOROUGH_TESTS, and clang 16 or later with its runtime")
  set_tests_properties(fuzz PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

# CMake has one compiler for a language, so a launcher puts clang in its place.
set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/replace_compiler ${MANYBAYES_FUZZ_COMPILER})
set(CMAKE_CXX_LINKER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
# The hash tables take their seeds from where the program is loaded, which must not vary if a run is to be repeated.
add_link_options(-fsanitize=fuzzer,address,undefined -no-pie)

function(manybayes_fuzz_objects target)
  add_library(${target} OBJECT ${ARGN})
  manybayes_own_code(${target})
  manybayes_unite(${target})
  # Optimising would take longer than the short runs do.
  target_compile_options(${target} PRIVATE -O0 -g1 -w -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  # What the stack happens to hold would also vary between runs, and so would the cache of the vptr check.
  target_compile_options(${target} PRIVATE -ftrivial-auto-var-init=pattern -fno-sanitize=vptr)
  target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
endfunction()

# Only the readers are compiled again. These objects take the place of those in the static library.
foreach(part manybayes_files manybayes_keys manybayes_mixed manybayes_table)
  get_target_property(directory ${part} SOURCE_DIR)
  get_target_property(sources ${part} SOURCES)
  list(TRANSFORM sources PREPEND ${directory}/ REGEX "^[^/]")
  manybayes_fuzz_objects(${part}_fuzz ${sources})
  target_include_directories(${part}_fuzz SYSTEM PRIVATE $<TARGET_PROPERTY:${part},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${part}_fuzz PRIVATE $<TARGET_PROPERTY:${part},COMPILE_DEFINITIONS>)
endforeach()
manybayes_fuzz_objects(manybayes_fuzz_support fuzz.cpp)
target_include_directories(manybayes_fuzz_support SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})

add_custom_target(manybayes_fuzzers)
function(manybayes_fuzzer name runs)
  set(program manybayes_fuzz_${name})
  manybayes_fuzz_objects(${program}_objects ${ARGN})
  target_link_libraries(${program}_objects PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE ${program}_objects manybayes_fuzz_support manybayes_files_fuzz
                                           manybayes_keys_fuzz manybayes_table_fuzz ${static_library})
  add_dependencies(manybayes_fuzzers ${program})
  # Compared values include addresses, which no seed fixes. With no progress lines, a failure's report comes first.
  add_test(NAME fuzz.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:${program}> -seed=1 -runs=${runs}
                                     -use_cmp=0 -verbosity=0)
endfunction()

manybayes_fuzzer(formula 2000 formula.cpp)
target_link_libraries(manybayes_fuzz_formula_objects PRIVATE manybayes_xxhash)
target_link_libraries(manybayes_fuzz_formula PRIVATE manybayes_mixed_fuzz)
manybayes_fuzzer(model 2000 model.cpp model_mutator.cpp)
manybayes_fuzzer(prior 10000 prior.cpp ${PROJECT_SOURCE_DIR}/host/cli/prior_file.cpp)
manybayes_fuzzer(table 5000 table.cpp)
