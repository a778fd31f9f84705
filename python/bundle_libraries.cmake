# Run at installation: copies into the wheel each library that the module or the command loads, but for the C and C++
# runtimes. Each gets a name of its own, as the loader would otherwise share one oneTBB or fmt, of whichever version came
# first, between us and every other package in the process.
cmake_policy(VERSION 3.25)

set(root $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
file(
  GET_RUNTIME_DEPENDENCIES
  MODULES ${built_module}
  EXECUTABLES ${built_command}
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")

function(patch)
  execute_process(COMMAND ${patchelf} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(renamings)
set(copies)
file(MAKE_DIRECTORY ${root}/manybayes.libs)
foreach(library ${libraries})
  cmake_path(GET library FILENAME name)
  file(SHA256 ${library} hash)
  string(SUBSTRING ${hash} 0 8 hash)
  string(REPLACE ".so" "-${hash}.so" own_name ${name})
  file(COPY_FILE ${library} ${root}/manybayes.libs/${own_name})
  patch(--set-soname ${own_name} ${root}/manybayes.libs/${own_name})
  list(APPEND renamings --replace-needed ${name} ${own_name})
  list(APPEND copies manybayes.libs/${own_name})
endforeach()

cmake_path(GET built_module FILENAME module)
foreach(file manybayes/${module} _manybayes_command/manybayes ${copies})
  patch(${renamings} ${root}/${file})
  patch(--set-rpath "$ORIGIN/../manybayes.libs" ${root}/${file})
endforeach()
