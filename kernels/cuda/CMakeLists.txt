manybayes_part(manybayes_cuda absent.cpp)
