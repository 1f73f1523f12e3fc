litevm_add_layer(runtime litevm_serializer litevm_ops litevm_vm)
target_compile_definitions(litevm_runtime PRIVATE LITEVM_VERSION="${PROJECT_VERSION}")
