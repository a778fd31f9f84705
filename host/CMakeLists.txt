manybayes_part(
  manybayes_host
  api/choosing.cpp
  api/context.cpp
  api/deciding.cpp
  api/evidence.cpp
  api/merge.cpp
  api/model_set.cpp
  api/posterior.cpp
  api/prior.cpp
  api/sampling.cpp
  api/status.cpp
  api/summary.cpp
  checks/array_checks.cpp
  checks/checks.cpp
  models/idle.cpp
  models/learned.cpp
  models/models.cpp
  models/prior_choice.cpp
  models/prior_factor.cpp
  models/vague_counts.cpp
  time/ages.cpp
  time/as_of.cpp
  time/clock.cpp
  time/timed_updates.cpp
  time/timeline.cpp)
target_link_libraries(manybayes_host PRIVATE Eigen3::Eigen fmt::fmt)
set_source_files_properties(api/context.cpp PROPERTIES COMPILE_DEFINITIONS MANYBAYES_VERSION="${PROJECT_VERSION}")

add_subdirectory(pooling)
add_subdirectory(verify)
add_subdirectory(keys)
add_subdirectory(files)
add_subdirectory(table)
add_subdirectory(c)
