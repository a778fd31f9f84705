target_sources(
  manybayes_host
  PRIVATE algebra.cpp
          ascent.cpp
          calls.cpp
          chart.cpp
          linear.cpp
          linear_passes.cpp
          linear_result.cpp
          logistic.cpp
          messages.cpp
          penalties.cpp
          restarts.cpp
          search.cpp
          shard.cpp
          survey.cpp
          whitening.cpp)
target_link_libraries(manybayes_host PRIVATE Boost::headers)
