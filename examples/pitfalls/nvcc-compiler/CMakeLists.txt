cmake_minimum_required(VERSION 3.21)
project(demo CUDA)
add_library(demo SHARED demo.cu)
