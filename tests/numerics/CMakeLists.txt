# The accuracy contract, on hard, huge and random tables.
target_sources(
  manybayes_test_objects
  PRIVATE accuracy_test.cpp
          by_id_test.cpp
          certified_test.cpp
          determinism_test.cpp
          float32_test.cpp
          property_test.cpp
          random_calls_test.cpp
          scale_test.cpp
          stress_test.cpp
          underflow_test.cpp)
