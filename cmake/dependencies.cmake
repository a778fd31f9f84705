# What the library itself needs. None of it shows through the public headers.
find_package(Threads REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(TBB REQUIRED)
# Asked for a version or a range, Eigen 3 and Eigen 5 each refuse what admits the other.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "manybayes needs Eigen 3.4 or later, but ${Eigen3_DIR} has ${Eigen3_VERSION}")
endif()
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

# xxHash ships no CMake package. It is used as a header alone, which also lets short keys be hashed inline.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(manybayes_xxhash INTERFACE IMPORTED)
target_include_directories(manybayes_xxhash INTERFACE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(manybayes_xxhash INTERFACE XXH_INLINE_ALL)

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
add_library(manybayes_random123 INTERFACE IMPORTED)
target_include_directories(manybayes_random123 INTERFACE ${RANDOM123_INCLUDE_DIR})
