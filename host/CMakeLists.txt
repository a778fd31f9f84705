manybayes_part(
  manybayes_host
  array_checks.cpp
  as_of.cpp
  checks.cpp
  choosing.cpp
  clock.cpp
  context.cpp
  deciding.cpp
  evidence.cpp
  merge.cpp
  models.cpp
  posterior.cpp
  prior.cpp
  prior_choice.cpp
  prior_factor.cpp
  sampling.cpp
  status.cpp
  timed_updates.cpp
  timeline.cpp
  upkeep.cpp
  summary.cpp)
target_link_libraries(manybayes_host PRIVATE Eigen3::Eigen fmt::fmt)
set_source_files_properties(context.cpp PROPERTIES COMPILE_DEFINITIONS MANYBAYES_VERSION="${PROJECT_VERSION}")

add_subdirectory(pooling)
add_subdirectory(verify)
add_subdirectory(keys)
add_subdirectory(files)
add_subdirectory(c)
