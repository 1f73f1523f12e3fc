# The targets are a library, so that a plain test can run them too.

add_library(litevm_fuzz_targets STATIC models.cpp operators.cpp targets.cpp
  ${PROJECT_SOURCE_DIR}/tools/input/input_file.cpp ${PROJECT_SOURCE_DIR}/tools/input/npy.cpp
  ${PROJECT_SOURCE_DIR}/tools/input/sizes.cpp)
target_include_directories(litevm_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(litevm_fuzz_targets PUBLIC litevm_static litevm_fmt)
target_compile_definitions(litevm_fuzz_targets PUBLIC LITEVM_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_compile_options(litevm_fuzz_targets PRIVATE -O1)

add_executable(test_fuzz damage_test.cpp)
target_link_libraries(test_fuzz PRIVATE litevm_fuzz_targets litevm_test_support)
set_target_properties(test_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME fuzz COMMAND test_fuzz)

if(LITEVM_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE litevm_fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
