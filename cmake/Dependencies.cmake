# The libraries that liblitevm links. The tools, the bindings and the tests find their own.

find_package(FlatBuffers REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)

# pthreadpool ships neither a CMake package nor a pkg-config file.
find_path(PTHREADPOOL_INCLUDE_DIR pthreadpool.h REQUIRED)
find_library(PTHREADPOOL_LIBRARY pthreadpool REQUIRED)
add_library(pthreadpool::pthreadpool UNKNOWN IMPORTED)
set_target_properties(pthreadpool::pthreadpool PROPERTIES
  IMPORTED_LOCATION ${PTHREADPOOL_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${PTHREADPOOL_INCLUDE_DIR}
  INTERFACE_LINK_LIBRARIES Threads::Threads)

# Only KissFFT's C++ header is used. Its CMake package would link the C library as well.
find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)
add_library(kissfft::header INTERFACE IMPORTED)
set_target_properties(kissfft::header PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${KISSFFT_INCLUDE_DIR})
