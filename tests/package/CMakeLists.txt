# A project of its own: .ci/package builds the digits example with it, against an installed litevm.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(litevm 0.1 REQUIRED)
add_executable(consumer ../digits/classify.cpp)
target_link_libraries(consumer PRIVATE litevm::litevm)
