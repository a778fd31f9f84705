# Installs this build into a scratch prefix, and builds and runs outside projects against it.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)

add_test(NAME package.clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${prefix} ${CMAKE_CURRENT_BINARY_DIR}/clients)
add_test(NAME package.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set_tests_properties(package.clean package.install PROPERTIES FIXTURES_SETUP installed_package)
set_tests_properties(package.install PROPERTIES DEPENDS package.clean)

add_test(NAME package.command COMMAND ${prefix}/${CMAKE_INSTALL_BINDIR}/manybayes info)
set_tests_properties(package.command PROPERTIES FIXTURES_REQUIRED installed_package)

# A client gets this build's flags, since a library with sanitizers or coverage needs them at the link.
function(manybayes_client_test name source program)
  add_test(
    NAME package.${name}
    COMMAND
      ${CMAKE_CTEST_COMMAND} --build-and-test ${source} ${CMAKE_CURRENT_BINARY_DIR}/clients/${name} --build-generator
      ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" --test-command ${program})
  set_tests_properties(package.${name} PROPERTIES FIXTURES_REQUIRED installed_package)
endfunction()

manybayes_client_test(quick_start ${CMAKE_CURRENT_SOURCE_DIR}/quick_start quick_start)

if(EXISTS ${MANYBAYES_SHARED_DIR}/client/CMakeLists.txt)
  manybayes_client_test(client ${MANYBAYES_SHARED_DIR}/client pipeline)
else()
  add_test(NAME package.client COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${MANYBAYES_SHARED_DIR} holds no client")
  set_tests_properties(package.client PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endif()
