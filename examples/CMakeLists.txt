# Built with the tests, which run them. Each folder is also a project that finds an installed litevm.

add_executable(classify_digit digits/classify.cpp)
target_link_libraries(classify_digit PRIVATE litevm::litevm)

add_executable(brighten custom_operator/brighten.cpp)
target_link_libraries(brighten PRIVATE litevm::litevm)

add_executable(calculate delegate/calculate.cpp)
target_link_libraries(calculate PRIVATE litevm::litevm)
