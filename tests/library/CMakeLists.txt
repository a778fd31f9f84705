target_sources(
  manybayes_test_objects
  PRIVATE accuracy_test.cpp
          certified_test.cpp
          context_test.cpp
          deciding_test.cpp
          determinism_test.cpp
          fit_and_describe_test.cpp
          float32_test.cpp
          layout_test.cpp
          misuse_test.cpp
          predict_test.cpp
          prior_test.cpp
          property_test.cpp
          random_calls_test.cpp
          shared_design_test.cpp
          status_test.cpp
          update_test.cpp)
