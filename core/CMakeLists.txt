litevm_add_layer(core pthreadpool::pthreadpool)
