cmake_minimum_required(VERSION 3.21)
project(demo C)
set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
add_library(demo SHARED ${FORM}.c)
