# The suite under the sanitizers, but for its longest tests, which reach no kernel that the others miss.
set(sanitized_tests "${device_tests}-*Large*:Files.ManyModels*")
manybayes_emulated_suite(emulator.suite.address manybayes_tests_address reverse ${sanitized_tests})
manybayes_emulated_suite(emulator.suite.thread manybayes_tests_thread random
                         "${sanitized_tests}:RandomCalls.*:Accuracy.Wide*:Accuracy.Middling*:EmulatedFailures.*")

# The host's side of the library is compiled again for AddressSanitizer too. These objects take the place of those in
# manybayes_without_cuda. The CPU backend gets only this processor's instruction set, and the three files that are
# mostly Eigen or JSON, and take a minute, are left as they are.
foreach(part manybayes_host manybayes_keys manybayes_files manybayes_records manybayes_cpu)
  get_target_property(directory ${part} SOURCE_DIR)
  get_target_property(sources ${part} SOURCES)
  list(REMOVE_ITEM sources prior_factor.cpp json.cpp shared_design.cpp)
  list(TRANSFORM sources PREPEND ${directory}/ REGEX "^[^/]")
  add_library(${part}_address OBJECT ${sources})
  manybayes_unite(${part}_address)
  list(FILTER sources INCLUDE REGEX [[_kernels\.cpp$]]) # Highway has each of these include itself.
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(${part}_address PRIVATE $<TARGET_PROPERTY:${part},INCLUDE_DIRECTORIES>)
  target_compile_options(${part}_address PRIVATE $<TARGET_PROPERTY:${part},COMPILE_OPTIONS> -Og -w)
  target_compile_definitions(${part}_address PRIVATE $<TARGET_PROPERTY:${part},COMPILE_DEFINITIONS>
                                                     MANYBAYES_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${part}_address PRIVATE manybayes_address_flags)
  target_sources(manybayes_tests_address PRIVATE $<TARGET_OBJECTS:${part}_address>)
endforeach()
foreach(part manybayes_keys manybayes_files)
  target_compile_definitions(${part}_address PRIVATE XXH_NO_INLINE_HINTS) # Or else xxHash does not compile at -Og.
endforeach()
target_compile_options(manybayes_cpu_address PRIVATE -march=native -DHWY_COMPILE_ONLY_STATIC)
manybayes_emulated_suite(library.address manybayes_tests_address forward "-*Large*:*/reference:*/cpu_*:${device_tests}")

# The longest tests start first.
set_tests_properties(emulator.suite.thread emulator.suite.address PROPERTIES COST 100)
