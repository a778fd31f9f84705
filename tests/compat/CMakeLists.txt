# Programs that were written for a released version, and change only by an upgrade step. See docs/compatibility.md.
enable_language(C)

function(manybayes_frozen_program name source)
  add_executable(manybayes_compat_${name} ${source})
  manybayes_own_code(manybayes_compat_${name})
  target_compile_options(manybayes_compat_${name} PRIVATE -O0)
  target_link_libraries(manybayes_compat_${name} PRIVATE manybayes::manybayes m)
  add_test(NAME compat.${name} COMMAND manybayes_compat_${name})
endfunction()

manybayes_frozen_program(cpp client.cpp)
manybayes_frozen_program(c client.c)
manybayes_frozen_program(c_abi c_abi.c)
set_target_properties(manybayes_compat_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

add_test(NAME compat.command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/command.py
                                     $<TARGET_FILE:manybayes_command>)
