manybayes_part(
  manybayes_reference
  absorb.cpp
  backend.cpp
  describe.cpp
  distributions.cpp
  model.cpp
  predict.cpp
  triangle.cpp)
target_link_libraries(manybayes_reference PRIVATE Eigen3::Eigen Boost::headers)
