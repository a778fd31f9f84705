find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter GLOBAL)

# Runs one file of tests on an executable. A file whose tests are all skipped exits with 77.
function(manybayes_command_test name file executable backend)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${file})
  set(environment MANYBAYES_COMMAND=$<TARGET_FILE:${executable}> MANYBAYES_BACKEND=${backend}
                  MANYBAYES_SHARED_DIR=${MANYBAYES_SHARED_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endfunction()

# The tests whose outcome depends on the backend.
function(manybayes_command_tests name executable backend)
  foreach(topic results pooling upkeep logistic public_data kept_files)
    manybayes_command_test(command.${name}.${topic} test_${topic}.py ${executable} ${backend})
  endforeach()
endfunction()

foreach(backend cpu reference cuda)
  manybayes_command_tests(${backend} manybayes_command ${backend})
endforeach()
foreach(topic mixed tables cells dates repeats streaming failures limits saving manual families calibration history)
  manybayes_command_test(command.${topic} test_${topic}.py manybayes_command cpu)
endforeach()

add_library(manybayes_failing_disk MODULE failing_disk.cpp)
manybayes_own_code(manybayes_failing_disk)
set_property(TEST command.saving APPEND PROPERTY ENVIRONMENT MANYBAYES_FAILING_DISK=$<TARGET_FILE:manybayes_failing_disk>)

add_executable(manybayes_wrong wrong_means.cpp)
manybayes_own_code(manybayes_wrong)
target_link_libraries(manybayes_wrong PRIVATE manybayes_command_objects manybayes_faulty)
manybayes_command_test(command.verification test_verification.py manybayes_wrong cuda)
