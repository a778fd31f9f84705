manybayes_part(manybayes_files file.cpp header.cpp json.cpp load.cpp reader.cpp save.cpp schema.cpp)
target_link_libraries(manybayes_files PRIVATE fmt::fmt nlohmann_json::nlohmann_json manybayes_xxhash)
