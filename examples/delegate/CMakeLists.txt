cmake_minimum_required(VERSION 3.25)
project(calculate LANGUAGES CXX)

find_package(litevm 0.1 REQUIRED)
add_executable(calculate calculate.cpp)
target_link_libraries(calculate PRIVATE litevm::litevm)
