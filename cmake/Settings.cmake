# Compiler settings for everything in this project, and the helper that declares a layer.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${LITEVM_WERROR})

# A parent project, or Gradle, decides these for itself.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  endif()
  foreach(folder CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_ARCHIVE_OUTPUT_DIRECTORY)
    if(NOT ${folder})
      set(${folder} ${PROJECT_BINARY_DIR}/lib)
    endif()
  endforeach()
endif()

# -O3 gains nothing outside the kernels, which ask for it themselves.
string(REPLACE -O3 -O2 CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_compile_options(
  -Wall -Wextra -Wpedantic -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections $<$<NOT:$<BOOL:${APPLE}>>:-fno-semantic-interposition> -fno-math-errno
  # A fused multiply-add rounds once where PyTorch rounds twice. Kernels that want one say so.
  -ffp-contract=off
  # GCC 12 reports these falsely inside the standard library (its bugs 105329, 109442 and 80635).
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-stringop-overflow;-Wno-maybe-uninitialized>"
  # Or ccache could not reuse a precompiled header.
  "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_definitions(_FILE_OFFSET_BITS=64)
endif()
add_link_options(LINKER:$<IF:$<BOOL:${APPLE}>,-dead_strip,--gc-sections>)

if(LITEVM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  # What libFuzzer needs, at little cost, so that one build serves the tests and the fuzzer.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fsanitize-coverage=inline-8bit-counters,pc-table>")
endif()

# Half of a typical source's compile time goes on these headers. clang-tidy does without, and so
# notices a source that forgot to include one.
function(litevm_share_standard_headers target)
  if(NOT target STREQUAL "litevm_core")
    target_precompile_headers(${target} REUSE_FROM litevm_core)
  else()
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <chrono> <cmath> <complex> <cstring> <filesystem> <functional> <limits>
      <map> <memory> <mutex> <numeric> <optional> <span> <string> <tuple> <unordered_map> <vector>
      <fmt/core.h>)
  endif()
endfunction()

# Declares the current folder as the target litevm_NAME, made of every source below it, less any that
# matches the expression in `left_out`.
function(litevm_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(left_out)
    list(FILTER sources EXCLUDE REGEX "${left_out}")
  endif()
  add_library(litevm_${name} OBJECT ${sources})
  target_include_directories(litevm_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(litevm_${name} PUBLIC litevm_fmt ${ARGN})
  litevm_share_standard_headers(litevm_${name})
endfunction()
