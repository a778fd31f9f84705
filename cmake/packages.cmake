# `cpack` makes an archive of the installation, and `cpack -G DEB` a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME manybayes-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The manybayes project")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION "The C++ and C libraries, their headers, and the manybayes command.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libhwy-dev, libtbb-dev, libutf8proc-dev, zlib1g-dev") # To link the static library.

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES [[/\.git/]] [[/\.venv/]] [[/\.[a-z_]*cache/]] /__pycache__/ "^${PROJECT_SOURCE_DIR}/build[^/]*/")

include(CPack)
