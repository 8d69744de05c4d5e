cmake_minimum_required(VERSION 3.13)
project(checksum C)

add_library(checksum SHARED checksum.c)
add_executable(bench bench.c)
target_link_libraries(bench checksum)
