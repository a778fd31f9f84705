manybayes_part(manybayes_records host_records.cpp)

add_subdirectory(reference)
add_subdirectory(cpu)
add_subdirectory(cuda)
