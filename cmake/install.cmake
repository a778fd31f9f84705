# Installs the libraries, the headers, the command, what CMake and pkg-config need to find them, and the licences.
# No installed file names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/manybayes)
set(development COMPONENT manybayes_development)

function(manybayes_install_library target kind)
  install(TARGETS ${target} EXPORT manybayes-${kind}
          LIBRARY COMPONENT manybayes_runtime NAMELINK_COMPONENT manybayes_development
          ARCHIVE ${development}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT manybayes-${kind} NAMESPACE manybayes:: DESTINATION ${package_directory} ${development})
endfunction()

function(manybayes_install_pkg_config name libs private_libs)
  file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/manybayes.pc.in ${name}.pc.in @ONLY)
  file(GENERATE OUTPUT ${name}.pc INPUT ${PROJECT_BINARY_DIR}/${name}.pc.in)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${development})
endfunction()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE ${development})

include(${CMAKE_CURRENT_LIST_DIR}/licences.cmake)
set(licence_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/manybayes/licenses)
set(licence_options COMPONENT manybayes_runtime)
manybayes_ship_licences()

# What the static library leaves to its user's link, as CMake targets and as flags.
set(dependencies hwy::hwy TBB::tbb fmt::fmt)
set(dependency_flags "")
foreach(dependency IN LISTS dependencies)
  string(REGEX REPLACE ".*::" "" name ${dependency})
  string(APPEND dependency_flags "-L$<TARGET_LINKER_FILE_DIR:${dependency}> -l${name} ")
endforeach()
if(MANYBAYES_HAS_CUDA)
  list(APPEND dependencies CUDA::cudart_static)
  string(APPEND dependency_flags "-L${CUDAToolkit_LIBRARY_DIR} -lcudart_static ")
endif()
# A C compiler does not add the C++ runtime.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX [[^(stdc\+\+|c\+\+|m)$]])
list(REMOVE_DUPLICATES cxx_runtime)
set(plain_libraries utf8proc z)
foreach(name ${plain_libraries} ${cxx_runtime} ${CMAKE_DL_LIBS} rt)
  string(APPEND dependency_flags "-l${name} ")
endforeach()
string(APPEND dependency_flags -pthread)
foreach(dependency ${dependencies} ${plain_libraries} Threads::Threads ${cxx_runtime} ${CMAKE_DL_LIBS})
  target_link_libraries(${static_library} INTERFACE $<INSTALL_INTERFACE:$<LINK_ONLY:${dependency}>>)
endforeach()

# The archive is named in full, as -lmanybayes would take a shared library beside it.
set(static_flags "\${libdir}/libmanybayes.a ${dependency_flags}")
manybayes_install_library(${static_library} static)
manybayes_install_pkg_config(manybayes-static "${static_flags}" "")
if(BUILD_SHARED_LIBS)
  manybayes_install_library(manybayes shared)
  manybayes_install_pkg_config(manybayes "-L\${libdir} -lmanybayes" "${dependency_flags}")
else()
  manybayes_install_pkg_config(manybayes "${static_flags}" "")
endif()

configure_file(cmake/manybayes-config.cmake.in manybayes-config.cmake @ONLY)
write_basic_package_version_file(manybayes-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/manybayes-config.cmake ${PROJECT_BINARY_DIR}/manybayes-config-version.cmake
        DESTINATION ${package_directory} ${development})

if(MANYBAYES_COMMAND)
  file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(manybayes_command PROPERTIES INSTALL_RPATH "$ORIGIN/${libraries_from_command}")
  install(TARGETS manybayes_command COMPONENT manybayes_command)
endif()
