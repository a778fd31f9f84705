manybayes_part(manybayes_keys key_index.cpp)
target_link_libraries(manybayes_keys PRIVATE fmt::fmt manybayes_xxhash)
