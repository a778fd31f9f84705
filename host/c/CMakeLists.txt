manybayes_part(
  manybayes_c
  acting.cpp
  arguments.cpp
  context.cpp
  crossing.cpp
  errors.cpp
  files.cpp
  key_index.cpp
  models.cpp
  pooling.cpp
  prior.cpp)
target_link_libraries(manybayes_c PRIVATE fmt::fmt)
set_source_files_properties(context.cpp PROPERTIES COMPILE_DEFINITIONS MANYBAYES_VERSION="${PROJECT_VERSION}")
# It only passes arguments on, so more optimisation would cost time to compile and save none.
target_compile_options(manybayes_c PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
