# The families that iterate.
target_sources(manybayes_test_objects PRIVATE chances_test.cpp fit_test.cpp forecasts_test.cpp pooling_test.cpp
                                              sites_test.cpp sweep_test.cpp)
