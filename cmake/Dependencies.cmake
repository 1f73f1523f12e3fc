# The libraries that liblitevm uses. The tools and the tests declare their own.
#
# What is fetched becomes part of liblitevm.a, where an app's linker sees even hidden symbols. So
# each takes names that the app's own copy of that library does not have.

include(${CMAKE_CURRENT_LIST_DIR}/FindOrFetch.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/FlatBuffers.cmake)

find_package(Threads REQUIRED)

# Those that are more than headers, in the order of a link line.
set(LITEVM_LINKED_DEPENDENCIES litevm_minizip litevm_zlib litevm_fmt)

set(generated_headers ${PROJECT_BINARY_DIR}/dependencies)

# Later versions do not take a temporary as an argument, which core/check.h passes.
function(litevm_is_fmt_9 result folder)
  file(STRINGS ${folder}/fmt/core.h version REGEX "^#define FMT_VERSION 9[0-9][0-9][0-9][0-9]$")
  if(NOT version)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

litevm_add_dependency(fmt HEADER fmt/core.h LIBRARY fmt VALIDATOR litevm_is_fmt_9
  URL https://github.com/fmtlib/fmt/archive/9.1.0.tar.gz
  SHA256 5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2
  INCLUDE include SOURCES src/format.cc)
if(fmt_source)
  target_compile_definitions(litevm_fmt
    PUBLIC "FMT_BEGIN_NAMESPACE=namespace fmt { inline namespace in_litevm {" "FMT_END_NAMESPACE=}}")
elseif(NOT LITEVM_FMT_LIBRARY MATCHES "\\.a$")
  target_compile_definitions(litevm_fmt INTERFACE FMT_SHARED)
endif()

# minizip is a part of zlib's release.
set(zlib_release
  URL https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
  SHA256 9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23)

litevm_add_dependency(zlib HEADER zlib.h LIBRARY z ${zlib_release}
  SOURCES adler32.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c)
if(zlib_source)
  target_compile_definitions(litevm_zlib PUBLIC Z_PREFIX)
endif()

litevm_add_dependency(minizip HEADER unzip.h SUBFOLDER minizip LIBRARY minizip ${zlib_release}
  INCLUDE contrib/minizip
  SOURCES contrib/minizip/ioapi.c contrib/minizip/unzip.c contrib/minizip/zip.c)
if(minizip_source)
  set(names unz_copyright zip_copyright call_zopen64 call_zseek64 call_ztell64 fill_fopen_filefunc
    fill_fopen64_filefunc fill_zlib_filefunc64_32_def_from_filefunc32)
  foreach(file unzip.c zip.c)
    file(READ ${minizip_source}/contrib/minizip/${file} code)
    string(REGEX MATCHALL "ZEXPORT +[A-Za-z0-9_]+" functions "${code}")
    list(APPEND names ${functions})
  endforeach()
  list(TRANSFORM names REPLACE "^(ZEXPORT +)?(.+)$" "#define \\2 \\2_in_litevm\n")
  string(JOIN "" renames ${names})
  file(CONFIGURE OUTPUT ${generated_headers}/mz64conf.h CONTENT "${renames}")
  target_include_directories(litevm_minizip SYSTEM PUBLIC ${generated_headers})
  # Android has no fopen64 before API 24, and the library gives minizip no file anyway.
  target_compile_definitions(litevm_minizip PUBLIC HAVE_MINIZIP64_CONF_H PRIVATE USE_FILE32API NOCRYPT)
  target_link_libraries(litevm_minizip PUBLIC litevm_zlib)
endif()

# Only its headers: ops/kernels/dispatch.cpp does the little that libhwy would.
litevm_add_dependency(highway HEADER hwy/highway.h
  URL https://github.com/google/highway/archive/1.0.3.tar.gz
  SHA256 566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e)

litevm_add_dependency(kissfft HEADER kissfft/kissfft.hh
  URL https://github.com/mborgerding/kissfft/archive/refs/tags/131.1.0.tar.gz
  SHA256 76c1aac87ddb7258f34b08a13f0eebf9e53afa299857568346aa5c82bcafaf1a)
if(kissfft_source)
  configure_file(${kissfft_source}/kissfft.hh ${generated_headers}/kissfft/kissfft.hh COPYONLY)
  set_property(TARGET litevm_kissfft PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
  target_include_directories(litevm_kissfft SYSTEM INTERFACE ${generated_headers})
endif()

# Only its headers, whose namespace has the version in it.
litevm_add_dependency(json HEADER nlohmann/json.hpp
  URL https://github.com/nlohmann/json/archive/v3.11.2.tar.gz
  SHA256 d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273
  INCLUDE include)
