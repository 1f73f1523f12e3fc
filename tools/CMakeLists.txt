litevm_add_dependency(cli11 HEADER CLI/CLI.hpp
  URL https://github.com/CLIUtils/CLI11/archive/v2.1.2.tar.gz
  SHA256 26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb
  INCLUDE include)

litevm_add_dependency(yaml HEADER yaml-cpp/yaml.h LIBRARY yaml-cpp
  URL https://github.com/jbeder/yaml-cpp/archive/yaml-cpp-0.7.0.tar.gz
  SHA256 43e6a9fcb146ad871515f0d0873947e5d497a1c9c60c58cb102a97b47208b7c3
  INCLUDE include SOURCES src/*.cpp)
if(yaml_source)
  # It counts on other headers to include this one.
  target_compile_options(litevm_yaml PRIVATE "SHELL:-include stdint.h")
endif()

litevm_add_dependency(stb HEADER stb_image.h SUBFOLDER stb LIBRARY stb
  URL https://github.com/nothings/stb/archive/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55.zip
  SHA256 93a16ee3e866e719feec459f6f132cce932c5ec751eb38e3ec1975f911353d2e)
if(stb_source)
  configure_file(${stb_source}/stb_image.h stb_image.c COPYONLY)
  litevm_compile_dependency(litevm_stb_image ${CMAKE_CURRENT_BINARY_DIR}/stb_image.c)
  target_compile_definitions(litevm_stb_image PRIVATE STB_IMAGE_IMPLEMENTATION)
  target_link_libraries(litevm_stb INTERFACE litevm_stb_image)
endif()

# The wheel has no liblitevm.so for its programs to find.
if(SKBUILD)
  set(library litevm_static)
else()
  set(library litevm)
endif()

file(GLOB sources CONFIGURE_DEPENDS commands/*.cpp input/*.cpp output/*.cpp)
add_library(litevm_tools STATIC ${sources})
target_include_directories(litevm_tools PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(litevm_tools
  PUBLIC $<TARGET_NAME_IF_EXISTS:litevm_xnnpack> ${library} litevm_fmt
  PRIVATE litevm_cli11 litevm_json litevm_yaml litevm_stb litevm_minizip litevm_zlib)
# CLI11 takes long to optimise, and runs once.
set_source_files_properties(commands/command_line.cpp PROPERTIES COMPILE_OPTIONS -Os)

foreach(program lite_run lite_tool)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE litevm_tools)
endforeach()
