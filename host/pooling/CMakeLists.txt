target_sources(manybayes_host PRIVATE algebra.cpp ascent.cpp calls.cpp gaussian.cpp logistic.cpp messages.cpp restarts.cpp search.cpp
                                      whitening.cpp)
