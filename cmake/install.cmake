# Installs the library, its headers, the command and the CMake package.
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/manybayes)

install(TARGETS manybayes EXPORT manybayes-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/manybayes TYPE INCLUDE)
install(EXPORT manybayes-targets NAMESPACE manybayes:: DESTINATION ${package_directory})

# A relative path lets the command find the library wherever the prefix is moved.
file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(manybayes_command PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_command}")
install(TARGETS manybayes_command)

get_target_property(library_type manybayes TYPE)
if(library_type STREQUAL "STATIC_LIBRARY")
  foreach(dependency hwy::hwy TBB::tbb fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
    target_link_libraries(manybayes INTERFACE $<INSTALL_INTERFACE:$<LINK_ONLY:${dependency}>>)
  endforeach()
  if(MANYBAYES_HAS_CUDA)
    target_link_libraries(manybayes INTERFACE $<INSTALL_INTERFACE:$<LINK_ONLY:CUDA::cudart_static>>)
  endif()
endif()
configure_package_config_file(cmake/manybayes-config.cmake.in manybayes-config.cmake
                              INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(manybayes-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/manybayes-config.cmake ${PROJECT_BINARY_DIR}/manybayes-config-version.cmake
        DESTINATION ${package_directory})
