# What the wheel holds beside Python's files: the module, the command, the libraries that they load, and the licences.
set(in_wheel COMPONENT manybayes_python EXCLUDE_FROM_ALL)

install(TARGETS manybayes_python LIBRARY DESTINATION manybayes ${in_wheel})
install(TARGETS manybayes_command RUNTIME DESTINATION _manybayes_command ${in_wheel})

find_program(PATCHELF patchelf REQUIRED)
install(
  CODE "set(patchelf \"${PATCHELF}\")
        set(built_module \"$<TARGET_FILE:manybayes_python>\")
        set(built_command \"$<TARGET_FILE:manybayes_command>\")
        include(\"${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.cmake\")"
  ${in_wheel})

# Ships the licence of a library that is bundled or compiled in. Further arguments are the names of its package, or
# folders that may hold the licence.
function(manybayes_ship_licence library)
  set(folders)
  foreach(package ${ARGN})
    if(IS_ABSOLUTE ${package})
      list(APPEND folders ${package})
      continue()
    endif()
    foreach(prefix ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH})
      list(APPEND folders ${prefix}/share/doc/${package} ${prefix}/share/licenses/${package})
    endforeach()
  endforeach()
  find_file(licence NAMES copyright LICENSE LICENSE.txt COPYING EULA.txt PATHS ${folders} NO_DEFAULT_PATH NO_CACHE)
  if(NOT licence)
    message(WARNING "manybayes: the licence of ${library} was not found. Add it before you give this wheel to others.")
    return()
  endif()
  file(REAL_PATH ${licence} licence)
  install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${library}.txt ${in_wheel})

  # Debian's notices point to the common texts instead of repeating them.
  file(READ ${licence} notice)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" texts "${notice}")
  foreach(text ${texts})
    file(REAL_PATH ${text} text)
    install(FILES ${text} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/common-licenses OPTIONAL ${in_wheel})
  endforeach()
endfunction()

manybayes_ship_licence(Boost libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libboost-dev boost)
manybayes_ship_licence(CLI11 libcli11-dev cli11)
manybayes_ship_licence(date libhowardhinnant-date-dev date)
manybayes_ship_licence(Eigen libeigen3-dev eigen3 eigen)
manybayes_ship_licence(fast_float libfast-float-dev fast_float)
manybayes_ship_licence(fmt libfmt-dev fmt)
manybayes_ship_licence(Highway libhwy-dev highway)
manybayes_ship_licence(nlohmann_json nlohmann-json3-dev nlohmann-json json)
manybayes_ship_licence(oneTBB libtbb-dev onetbb tbb)
manybayes_ship_licence(Random123 librandom123-dev random123)
manybayes_ship_licence(utf8proc libutf8proc-dev utf8proc)
manybayes_ship_licence(xxHash libxxhash-dev xxhash)
manybayes_ship_licence(zlib zlib1g-dev zlib)
manybayes_ship_licence(nanobind ${nanobind_DIR}/../../nanobind-${nanobind_VERSION}.dist-info/licenses)
if(MANYBAYES_HAS_CUDA)
  manybayes_ship_licence(CUDA-runtime ${CUDAToolkit_BIN_DIR}/.. nvidia-cuda-dev
                         cuda-cudart-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
endif()
