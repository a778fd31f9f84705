manybayes_part(manybayes_records host_records.cpp small/request.cpp watch.cpp)
target_link_libraries(manybayes_records PRIVATE Boost::headers)

add_subdirectory(reference)
add_subdirectory(cpu)
add_subdirectory(cuda)
