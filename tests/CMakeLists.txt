litevm_add_dependency(doctest HEADER doctest/doctest.h
  URL https://github.com/doctest/doctest/archive/v2.4.9.tar.gz
  SHA256 19b2df757f2f3703a5e63cee553d85596875f06d91a3333acd80a969ef210856)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(litevm_test_support STATIC ${support_sources})
target_include_directories(litevm_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(litevm_test_support PUBLIC litevm_static litevm_doctest litevm_fmt)
target_compile_definitions(litevm_test_support PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS LITEVM_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
# Tests are run once and compiled often. The precompiled header was made with -fPIC.
target_compile_options(litevm_test_support PUBLIC -O1 -fPIC)
litevm_share_standard_headers(litevm_test_support)

foreach(layer IN LISTS LITEVM_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(test_${layer} ${sources})
    target_link_libraries(test_${layer} PRIVATE litevm_test_support)
    litevm_share_standard_headers(test_${layer})
    set_target_properties(test_${layer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${layer} COMMAND test_${layer})
  endif()
endforeach()

# These write flatbuffers of their own.
target_include_directories(test_serializer SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/serializer/generated)
target_link_libraries(test_serializer PRIVATE litevm_flatbuffers)

if(LITEVM_TVM_FFI)
  add_library(test_kernels MODULE fixtures/kernels/kernels.cpp)
  target_include_directories(test_kernels SYSTEM PRIVATE ${LITEVM_TVM_FFI}/include)
  # TVM's macros leave a parameter unused.
  target_compile_options(test_kernels PRIVATE -O0 -Wno-unused-parameter)
  set_target_properties(test_kernels PROPERTIES PREFIX "" OUTPUT_NAME kernels
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()

add_subdirectory(fuzz)
add_subdirectory(bindings/c)
add_subdirectory(bindings/libtorch)
if(LITEVM_BUILD_JAVA)
  add_subdirectory(bindings/java)
endif()
