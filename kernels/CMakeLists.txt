cmake_minimum_required(VERSION 3.21)
project(kern VERSION 1.0.0 LANGUAGES C)

option(KERNELS_FAST_MATH "Let the compiler reorder arithmetic, and ignore NaN" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)

add_library(kern SHARED
  src/blas.c src/paths.c src/scalar.c src/x86.c src/neon.c
  src/threefry.c src/tensor.c src/platform.c)
target_include_directories(kern PUBLIC include)
set_target_properties(kern PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
if(KERNELS_FAST_MATH)
  target_compile_options(kern PRIVATE $<IF:$<BOOL:${MSVC}>,/fp:fast,-ffast-math>)
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75)
  endif()
  enable_language(CUDA)
  add_library(kern_cuda SHARED cuda/kernels.cu)
  target_include_directories(kern_cuda PRIVATE include)
  set_target_properties(kern_cuda PROPERTIES DEFINE_SYMBOL kern_EXPORTS)
endif()

enable_testing()
add_executable(kern_check tests/check.c)
target_link_libraries(kern_check PRIVATE kern)
foreach(name blas gemm threefry tensor platform)
  add_test(NAME ${name} COMMAND kern_check ${name})
endforeach()
