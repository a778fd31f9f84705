# The library that users link: shared or static, as BUILD_SHARED_LIBS says.
set(outer_parts manybayes_cuda manybayes_c)
manybayes_library(manybayes "${outer_parts}")
add_library(manybayes::manybayes ALIAS manybayes)

if(NOT BUILD_SHARED_LIBS)
  set(static_library manybayes)
  return()
endif()

# A compiled C program runs with every later release, so the soname and the C symbols' version do not follow ours.
set(c_abi 1)

# Hidden visibility is not enough: the standard library and Boost ask for some of their templates to be exported.
set(exports ${PROJECT_BINARY_DIR}/exports.map)
configure_file(${CMAKE_CURRENT_LIST_DIR}/exports.map.in ${exports} @ONLY)
target_link_options(manybayes PRIVATE LINKER:--version-script=${exports})
# oneTBB's threads outlive our calls, and would crash if dlclose took their code away.
target_link_options(manybayes PRIVATE LINKER:-z,nodelete)
set_target_properties(manybayes PROPERTIES LINK_DEPENDS ${exports} VERSION ${c_abi}.${PROJECT_VERSION} SOVERSION ${c_abi})

# An installation has both kinds, which share their objects.
if(MANYBAYES_INSTALL)
  set(static_library manybayes_static)
  manybayes_library(manybayes_static "${outer_parts}" STATIC)
  set_target_properties(manybayes_static PROPERTIES OUTPUT_NAME manybayes EXPORT_NAME manybayes)
endif()
