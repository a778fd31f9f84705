manybayes_part(
  manybayes_reference
  absorb.cpp
  backend.cpp
  upkeep.cpp
  pooling.cpp
  evidence.cpp
  sampling.cpp
  choosing.cpp
  deciding.cpp
  logistic.cpp
  logistic_pooling.cpp
  describe.cpp
  distributions.cpp
  model.cpp
  predict.cpp
  triangle.cpp)
target_link_libraries(manybayes_reference PRIVATE Eigen3::Eigen manybayes_random123 Boost::headers)
