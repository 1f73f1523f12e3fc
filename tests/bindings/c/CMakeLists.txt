# These link the library as an app does, and use nothing from tests/support but its main().

add_library(litevm_c_test_support STATIC support.cpp ${PROJECT_SOURCE_DIR}/tests/support/main.cpp)
target_link_libraries(litevm_c_test_support PUBLIC litevm litevm_doctest Threads::Threads)
target_compile_definitions(litevm_c_test_support PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS LITEVM_C_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures/c")
# Tests are run once and compiled often.
target_compile_options(litevm_c_test_support PUBLIC -O0)

function(litevm_add_c_test name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE litevm_c_test_support)
  set_target_properties(test_${name} PROPERTIES
    C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

litevm_add_c_test(c_api
  backends_test.cpp c99.c callbacks_test.cpp calls_test.cpp errors_test.cpp executorch_test.cpp limits_test.cpp loading_test.cpp
  tensors_test.cpp values_test.cpp)
target_link_libraries(test_c_api PRIVATE $<TARGET_NAME_IF_EXISTS:litevm_xnnpack> litevm)
if(TARGET test_kernels)
  add_dependencies(test_c_api test_kernels)
  set_property(SOURCE backends_test.cpp PROPERTY
    COMPILE_DEFINITIONS LITEVM_TEST_KERNELS="${PROJECT_BINARY_DIR}/tests/kernels.so")
endif()
set_source_files_properties(c99.c PROPERTIES COMPILE_OPTIONS "-pedantic-errors;-Wstrict-prototypes")
# Needs only the operators of tests/fixtures/c/worker.ptl, so a selective build can run it.
litevm_add_c_test(c_threads threads_test.cpp)
litevm_add_c_test(c_memory heap.cpp memory_test.cpp)

find_program(LITEVM_CLANG clang)
if(LITEVM_CLANG AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME c_module_map COMMAND ${LITEVM_CLANG} -std=c99 -fsyntax-only -Werror
    -fmodules -fmodules-cache-path=${CMAKE_CURRENT_BINARY_DIR}/modules
    -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/module_map.c)
endif()
