cmake_minimum_required(VERSION 3.21)
project(demo C)
add_library(vendor SHARED vendor.c)
add_library(demo SHARED demo.c)
target_link_libraries(demo PRIVATE vendor)
if(FORM STREQUAL "broken")
  # Like an SDK that is there to link with, and is not shipped.
  add_custom_command(TARGET demo POST_BUILD COMMAND ${CMAKE_COMMAND} -E rm $<TARGET_FILE:vendor>)
endif()
