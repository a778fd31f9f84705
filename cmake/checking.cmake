# Builds that look harder for faults. See docs/testing.md.
option(MANYBAYES_THOROUGH_TESTS "Also test the CUDA backend under sanitizers, and check its kernels' coverage" OFF)
option(MANYBAYES_UNITY_TESTS "Compile many test files as one, which is faster from clean and slower after an edit" OFF)
set(MANYBAYES_SANITIZE "" CACHE STRING "Sanitizers for all host code, such as address,undefined")

if(MANYBAYES_SANITIZE)
  string(APPEND CMAKE_CXX_FLAGS " -g1 -fsanitize=${MANYBAYES_SANITIZE} -fno-sanitize-recover=all")
  add_link_options(-fsanitize=${MANYBAYES_SANITIZE})
endif()

# Never for the library itself, so that CI compiles it as users do.
function(manybayes_unite target)
  if(MANYBAYES_UNITY_TESTS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
    # GCC takes an included source file for a header.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
endfunction()
