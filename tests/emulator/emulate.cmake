# How code is built for the emulator. Each variant compiles only the CUDA code again, with its own instrumentation.
set(MANYBAYES_EMULATOR_VARIANTS plain)
if(MANYBAYES_THOROUGH_TESTS AND NOT MANYBAYES_SANITIZE)
  list(APPEND MANYBAYES_EMULATOR_VARIANTS address thread)
endif()

foreach(variant plain address thread)
  add_library(manybayes_${variant}_flags INTERFACE)
endforeach()
# The checks left out are slow to compile, and AddressSanitizer catches what they would. Thrust trips "null" on purpose.
target_compile_options(manybayes_address_flags INTERFACE -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
                                                         -fno-sanitize=null,object-size,pointer-overflow,vptr)
target_link_options(manybayes_address_flags INTERFACE -fsanitize=address,undefined)
target_compile_options(manybayes_thread_flags INTERFACE -g1 -fsanitize=thread)
target_link_options(manybayes_thread_flags INTERFACE -fsanitize=thread)

# Gives `target` sources that call CUDA. The host compiler reads the .cu files among them, too.
function(manybayes_emulated_sources target variant)
  set(emulator ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(kernel_sources ${ARGN})
  list(FILTER kernel_sources INCLUDE REGEX [[\.cu$]])
  set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)
  target_compile_options(${target} PRIVATE "SHELL:-include \"${emulator}/device/keywords.hpp\"")
  target_sources(${target} PRIVATE ${ARGN})
  target_include_directories(${target} PRIVATE ${emulator}/shadow)
  manybayes_own_code(${target})
  target_compile_definitions(${target} PRIVATE NVTX_DISABLE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  # Each variant's level keeps the sum of its times to compile and to run low.
  set(plain_level -O2)
  set(address_level -Og)
  set(thread_level -O1)
  # As under nvcc's --fmad=false, only std::fma fuses; -march=native makes it one instruction.
  target_compile_options(${target} PRIVATE ${${variant}_level} -march=native -ffp-contract=off -UNDEBUG
                                           -Wno-unknown-pragmas)
  target_link_libraries(${target} PRIVATE manybayes_cuda_headers manybayes_${variant}_flags)
endfunction()

# An executable whose CUDA backend is emulated. Further arguments are what else it links.
function(manybayes_emulated_executable target variant)
  # The backend's objects come first, so that the linker keeps their instrumented copies of inline functions.
  add_executable(${target} $<TARGET_OBJECTS:manybayes_cuda_${variant}>)
  target_link_libraries(${target} PRIVATE ${ARGN} manybayes_without_cuda manybayes_emulator manybayes_${variant}_flags)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

# An object library of tests that call the runtime or control the emulator.
function(manybayes_emulator_tests target)
  add_library(${target} OBJECT ${ARGN})
  manybayes_own_code(${target})
  target_compile_options(${target} PRIVATE -O0) # They take longer to optimise than to run.
  target_link_libraries(${target} PRIVATE manybayes_cuda_headers GTest::gtest_main)
endfunction()

# Runs the tests that match a GoogleTest filter. The emulated device is always there, so skipping them all is a failure.
function(manybayes_emulated_suite name executable order filter)
  add_test(NAME ${name} COMMAND ${executable} --gtest_filter=${filter} --gtest_brief=1
                                --gtest_death_test_style=threadsafe)
  set(environment MANYBAYES_EMULATOR_ORDER=${order} MANYBAYES_SHARED_DIR=${MANYBAYES_SHARED_DIR} OPENBLAS_NUM_THREADS=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" FAIL_REGULAR_EXPRESSION "PASSED  . 0 tests")
endfunction()

# Compiles some parts of the host's side of the library again, with a variant's sanitizers at a `level`. Their objects
# take the place in `executable` of those in manybayes_without_cuda. The CPU backend gets only this processor's
# instruction set, and the heavy sources are left as they are.
function(manybayes_instrumented_parts executable variant level)
  foreach(name IN LISTS ARGN)
    set(part manybayes_${name})
    set(copy ${part}_${variant})
    get_target_property(directory ${part} SOURCE_DIR)
    get_target_property(sources ${part} SOURCES)
    list(FILTER sources EXCLUDE REGEX ${MANYBAYES_HEAVY_SOURCES})
    list(TRANSFORM sources PREPEND ${directory}/ REGEX "^[^/]")
    add_library(${copy} OBJECT ${sources})
    manybayes_unite(${copy})
    target_include_directories(${copy} PRIVATE $<TARGET_PROPERTY:${part},INCLUDE_DIRECTORIES>)
    # With no forced inlining, the kernels compile many times as fast.
    target_compile_options(${copy} PRIVATE $<TARGET_PROPERTY:${part},COMPILE_OPTIONS> ${level} -w
                                           -Dalways_inline=unused -Dflatten=unused)
    # xxHash's forced inlining does not compile at -Og.
    target_compile_definitions(${copy} PRIVATE $<TARGET_PROPERTY:${part},COMPILE_DEFINITIONS> XXH_NO_INLINE_HINTS
                                               MANYBAYES_VERSION="${PROJECT_VERSION}")
    target_link_libraries(${copy} PRIVATE manybayes_${variant}_flags)
    target_sources(${executable} PRIVATE $<TARGET_OBJECTS:${copy}>)
  endforeach()
  # Under AddressSanitizer, Eigen would lay out its memory otherwise than in the reference, whose matrices these free.
  target_compile_definitions(manybayes_host_${variant} PRIVATE EIGEN_MALLOC_ALREADY_ALIGNED=1)
  target_compile_options(manybayes_cpu_${variant} PRIVATE -march=native -DHWY_COMPILE_ONLY_STATIC)
endfunction()
