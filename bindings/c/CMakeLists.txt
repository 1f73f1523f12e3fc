# The C API is part of liblitevm, but sees only the installed headers.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(litevm_c_api OBJECT ${sources})
target_include_directories(litevm_c_api PRIVATE ${PROJECT_SOURCE_DIR}/include)
foreach(part PTE DELEGATES DIAGNOSTICS)
  target_compile_definitions(litevm_c_api PRIVATE LITEVM_HAS_${part}=$<BOOL:${LITEVM_HAS_${part}}>)
endforeach()
# None of it loops over a tensor's elements.
target_compile_options(litevm_c_api PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-Os>)
# As one source it is a tenth smaller, but clang-tidy could not see it.
if(LITEVM_SELECTED_OPS OR CMAKE_CROSSCOMPILING)
  set_target_properties(litevm_c_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
litevm_add_to_library(litevm_c_api)
