# What the wheel holds beside Python's files: the module, the command, the libraries that they load, and the licences.
set(in_wheel COMPONENT manybayes_python EXCLUDE_FROM_ALL)

install(TARGETS manybayes_python LIBRARY DESTINATION manybayes ${in_wheel})
install(TARGETS manybayes_command RUNTIME DESTINATION _manybayes_command ${in_wheel})

find_program(PATCHELF patchelf REQUIRED)
install(
  CODE "set(patchelf \"${PATCHELF}\")
        set(built_module \"$<TARGET_FILE:manybayes_python>\")
        set(built_command \"$<TARGET_FILE:manybayes_command>\")
        include(\"${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.cmake\")"
  ${in_wheel})

# glibc 2.35 gave hypot a new symbol version, which differs only in how it reports errors. Without that one symbol, a
# wheel from Debian 12 loads on glibc 2.34, which RHEL 9 and Amazon Linux 2023 have.
set(older_hypot [[
extern "C" double older_hypot(double, double);
asm(".symver older_hypot, hypot@GLIBC_2.2.5");
extern "C" __attribute__((visibility("hidden"))) double __wrap_hypot(double x, double y) { return older_hypot(x, y); }
]])
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("${older_hypot} int main() {}" MANYBAYES_HAS_OLDER_HYPOT)
if(MANYBAYES_HAS_OLDER_HYPOT AND BUILD_SHARED_LIBS)
  file(CONFIGURE OUTPUT older_hypot.cpp CONTENT "${older_hypot}" @ONLY)
  target_sources(manybayes PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/older_hypot.cpp)
  target_link_options(manybayes PRIVATE LINKER:--wrap=hypot)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/licences.cmake)
set(licence_folder ${SKBUILD_METADATA_DIR}/licenses)
set(licence_options ${in_wheel})
manybayes_ship_licences()
manybayes_ship_licence(nanobind ${nanobind_DIR}/../../nanobind-*.dist-info)
manybayes_ship_licence(robin_map NOTICES tsl/robin_map.h IN ${nanobind_DIR}/../ext/robin_map/include)
