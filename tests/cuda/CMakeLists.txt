# What the suite for every backend cannot cover: the sizes that the kernels turn on, and the CUDA runtime's own features.
target_sources(manybayes_test_objects PRIVATE bad_indices_test.cpp buckets_test.cpp draws_test.cpp staging_test.cpp stream_test.cpp
                                              whole_models_test.cpp)
