# Builds that look harder for faults. See docs/contributing/testing.md.
option(MANYBAYES_THOROUGH_TESTS "Also test the CUDA backend under sanitizers, and check its kernels' coverage" OFF)
set(MANYBAYES_SANITIZE "" CACHE STRING "Sanitizers for all host code, such as address,undefined")

if(MANYBAYES_SANITIZE)
  string(APPEND CMAKE_CXX_FLAGS " -g1 -fsanitize=${MANYBAYES_SANITIZE} -fno-sanitize-recover=all")
  add_link_options(-fsanitize=${MANYBAYES_SANITIZE})
endif()
