target_sources(
  manybayes_host
  PRIVATE algebra.cpp
          ascent.cpp
          calls.cpp
          chart.cpp
          families.cpp
          linear.cpp
          linear_passes.cpp
          linear_result.cpp
          messages.cpp
          penalties.cpp
          search.cpp
          shard.cpp
          site_shard.cpp
          sites.cpp
          survey.cpp
          tails.cpp
          whitening.cpp)
target_link_libraries(manybayes_host PRIVATE Boost::headers)
