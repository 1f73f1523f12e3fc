# The libraries that liblitevm links. The tools, the bindings and the tests find their own.

find_package(FlatBuffers REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)

# Only KissFFT's C++ header is used. Its CMake package would link the C library as well.
find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)
add_library(kissfft::header INTERFACE IMPORTED)
set_target_properties(kissfft::header PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${KISSFFT_INCLUDE_DIR})
