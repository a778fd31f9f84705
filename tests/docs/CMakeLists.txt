# The manual's C++ examples, as one program. The tests of the command and of the Python package run their own.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/host/files/FORMAT.md)
add_custom_command(OUTPUT examples.cpp COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/extract.py examples.cpp
                   DEPENDS extract.py pages.py ${pages})
add_executable(manybayes_doc_examples ${CMAKE_CURRENT_BINARY_DIR}/examples.cpp)
manybayes_own_code(manybayes_doc_examples)
target_compile_options(manybayes_doc_examples PRIVATE -O0 -Wno-shadow -Wno-unused)
target_link_libraries(manybayes_doc_examples PRIVATE manybayes::manybayes)
add_test(NAME docs.examples COMMAND manybayes_doc_examples)

add_test(NAME docs.pages COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_pages.py)

if(MANYBAYES_HAS_CUDA)
  set(pipeline ${PROJECT_SOURCE_DIR}/examples/cuda_stream.cpp)
  add_library(manybayes_cuda_stream_object OBJECT ${pipeline})
  manybayes_own_code(manybayes_cuda_stream_object)
  target_compile_options(manybayes_cuda_stream_object PRIVATE -O0)
  target_link_libraries(manybayes_cuda_stream_object PRIVATE manybayes_cuda_headers)
  manybayes_emulated_executable(manybayes_cuda_stream_emulated plain manybayes_cuda_stream_object)
  add_test(NAME docs.emulated_stream COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_printed.py
                                             ${pipeline} $<TARGET_FILE:manybayes_cuda_stream_emulated>)
endif()
