add_executable(classify_digit digits/classify.cpp)
target_link_libraries(classify_digit PRIVATE litevm::litevm)
