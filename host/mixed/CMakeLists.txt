# The numbers of mixed models. They hold all the Eigen, so the fuzzers need not compile it again.
manybayes_part(
  manybayes_mixed_fit
  fit/covariances.cpp
  fit/dense.cpp
  fit/estimate.cpp
  fit/product_kernels.cpp
  fit/reference.cpp
  fit/sites.cpp
  fit/system.cpp
  fit/whitening.cpp
  fit/working_model.cpp)
target_link_libraries(manybayes_mixed_fit PRIVATE Boost::headers Eigen3::Eigen fmt::fmt hwy::hwy)
get_target_property(cpu_definitions manybayes_cpu COMPILE_DEFINITIONS)
target_compile_definitions(manybayes_mixed_fit PRIVATE ${cpu_definitions})

# Their formulas, rows, results and files.
manybayes_part(
  manybayes_mixed
  fitting.cpp
  forecaster.cpp
  mixed_model.cpp
  reading.cpp
  reports.cpp
  rows.cpp
  saving.cpp
  totals.cpp
  formula/expression.cpp
  formula/formula.cpp
  formula/terms.cpp)
target_link_libraries(manybayes_mixed PRIVATE Boost::headers fmt::fmt manybayes_xxhash)
