target_sources(
  manybayes_host
  PRIVATE contract.cpp
          findings.cpp
          gather.cpp
          result_checks.cpp
          sample.cpp
          self_check.cpp
          state_checks.cpp
          verifying_backend.cpp)
