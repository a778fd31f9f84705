target_sources(manybayes_test_objects PRIVATE damage_test.cpp kept_files_test.cpp key_index_test.cpp
                                              round_trip_test.cpp saved_file.cpp)
target_link_libraries(manybayes_test_objects PRIVATE nlohmann_json::nlohmann_json manybayes_xxhash)

# The kept files are compiled in, so that the tests run wherever they are copied.
set(kept_files "")
foreach(name summary logistic command_logistic float32)
  set(path ${PROJECT_SOURCE_DIR}/tests/compat/version_1/${name}.model)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
  string(APPEND kept_files "{\"version_1/${name}\", \"${escaped}\"s},\n")
endforeach()
file(CONFIGURE OUTPUT kept/kept_files.inc CONTENT "@kept_files@" @ONLY)
set_source_files_properties(kept_files_test.cpp TARGET_DIRECTORY manybayes_test_objects
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/kept)
