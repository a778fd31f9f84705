target_sources(
  manybayes_host
  PRIVATE contract.cpp
          findings.cpp
          upkeep.cpp
          pooling.cpp
          evidence.cpp
          sampling.cpp
          choosing.cpp
          iteration.cpp
          linked_checks.cpp
          verifying_batch.cpp
          prediction_checks.cpp
          result_checks.cpp
          sample.cpp
          self_check.cpp
          state_checks.cpp)
