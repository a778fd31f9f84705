manybayes_part(manybayes_cpu backend.cpp)
