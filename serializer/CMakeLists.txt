litevm_add_layer(serializer litevm_core litevm_bytecode litevm_debug PkgConfig::minizip ZLIB::ZLIB)
