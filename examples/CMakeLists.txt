add_executable(manybayes_demo demo.cpp)
manybayes_own_code(manybayes_demo)
target_link_libraries(manybayes_demo PRIVATE manybayes::manybayes fmt::fmt)
add_test(NAME examples.demo COMMAND manybayes_demo)

add_executable(manybayes_quick_start quick_start.cpp)
manybayes_own_code(manybayes_quick_start)
# The public headers must be quiet under a user's strictest warnings.
target_compile_options(manybayes_quick_start PRIVATE -Wconversion -Wsign-conversion -Wold-style-cast -Wcast-qual)
target_link_libraries(manybayes_quick_start PRIVATE manybayes::manybayes)
add_test(NAME examples.quick_start COMMAND manybayes_quick_start)
# From the normal equations, solved apart from the library.
set_tests_properties(
  examples.quick_start PROPERTIES PASS_REGULAR_EXPRESSION
                                  "^15.9474 in .12.3766, 19.5181.\n19.9505 in .-38.9134, 78.8144.\n$")

# Each fails unless what it claims at its top holds.
foreach(example couriers decision_boundary last_layer recommender)
  add_executable(manybayes_${example} ${example}.cpp)
  manybayes_own_code(manybayes_${example})
  target_link_libraries(manybayes_${example} PRIVATE manybayes::manybayes fmt::fmt)
  add_test(NAME examples.${example} COMMAND manybayes_${example})
endforeach()

add_executable(manybayes_compare_priors compare_priors.cpp)
manybayes_own_code(manybayes_compare_priors)
target_link_libraries(manybayes_compare_priors PRIVATE manybayes::manybayes fmt::fmt)
add_test(NAME examples.compare_priors COMMAND manybayes_compare_priors)
add_test(NAME examples.compare_priors.table
         COMMAND manybayes_compare_priors ${MANYBAYES_SHARED_DIR}/data/radon.csv county log.radon basement)
set_tests_properties(examples.compare_priors.table PROPERTIES PASS_REGULAR_EXPRESSION "1 to 4 +[0-9]+  pooled +100%"
                                                              SKIP_REGULAR_EXPRESSION "No such file")
