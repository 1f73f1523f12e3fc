litevm_add_layer(serializer litevm_core litevm_bytecode litevm_debug
  litevm_minizip litevm_zlib litevm_flatbuffers)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.fbs)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM name)
  add_custom_command(
    OUTPUT ${generated}/${name}_generated.h
    COMMAND ${flatc} --cpp --scoped-enums -o ${generated} ${schema}
    DEPENDS ${schema} ${flatc}
    VERBATIM)
  target_sources(litevm_serializer PRIVATE ${generated}/${name}_generated.h)
endforeach()
target_include_directories(litevm_serializer SYSTEM PRIVATE ${generated})
