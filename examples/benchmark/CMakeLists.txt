cmake_minimum_required(VERSION 3.21)
project(sums C CXX)

add_library(sums STATIC sums.c)

find_package(benchmark REQUIRED)
add_executable(bench bench.cpp)
target_link_libraries(bench PRIVATE sums benchmark::benchmark)
