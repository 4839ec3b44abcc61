cmake_minimum_required(VERSION 3.21)
project(demo C)
add_library(demo SHARED demo.c)
if(FORM STREQUAL "broken")
  # Left over from the day when every machine had 64 bits.
  target_compile_options(demo PRIVATE -m64)
  target_link_options(demo PRIVATE -m64 -nostdlib)
endif()
