cmake_minimum_required(VERSION 3.25)
project(litevm VERSION 0.1.0 DESCRIPTION "A small VM for PyTorch models" LANGUAGES CXX)

option(LITEVM_BUILD_TESTS "Build the doctest suites" ${PROJECT_IS_TOP_LEVEL})
option(LITEVM_BUILD_TOOLS "Build lite_run and lite_tool" ${PROJECT_IS_TOP_LEVEL})
option(LITEVM_BUILD_PYTHON "Build the Python extension" OFF)
option(LITEVM_WERROR "Treat the compiler's warnings as errors" OFF)
option(LITEVM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

set(LITEVM_LAYERS core bytecode debug serializer ops vm runtime)
foreach(layer IN LISTS LITEVM_LAYERS)
  add_subdirectory(${layer})
endforeach()
list(TRANSFORM LITEVM_LAYERS PREPEND litevm_ OUTPUT_VARIABLE layer_targets)

# The same objects twice: the library that apps link, and an archive for the tests and the wheel.
add_library(litevm SHARED)
add_library(litevm_static STATIC EXCLUDE_FROM_ALL)
add_library(litevm::litevm ALIAS litevm)
foreach(library litevm litevm_static)
  target_link_libraries(${library} PRIVATE ${layer_targets})
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set_target_properties(litevm PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(litevm PRIVATE LINKER:-Bsymbolic-functions)

if(LITEVM_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(LITEVM_BUILD_PYTHON)
  add_subdirectory(bindings/python)
endif()
include(cmake/Install.cmake)
if(LITEVM_BUILD_TESTS)
  add_subdirectory(examples)
  enable_testing()
  add_subdirectory(tests)
endif()
