cmake_minimum_required(VERSION 3.21)
project(demo C)
add_library(demo SHARED demo.c)
