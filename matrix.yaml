# yaml-language-server: $schema=docs/matrix.schema.json
matrix:
  os: [linux, windows, macos]
  bits: [32, 64]
  compiler: [gcc, clang, clang-cl, msvc]
  cuda: [none, 12.9, 13.0]
  exclude:
    - {os: macos, compiler: gcc}
    - {compiler: [clang, clang-cl], cuda: 13.0}
    - {os: windows, compiler: clang}
    - {bits: 32, compiler: clang}
  include:
    - {os: linux, arch: aarch64}
    - {os: linux, arch: arm, bits: 32}
    - {os: linux, arch: s390x}
    - {os: linux, cpu: Nehalem}
    - {os: linux, cuda: 12.9, gpu: emulated}
    - {os: linux, sanitizer: asan+ubsan}
    - {os: linux, libc: glibc-2.28, python: 3.14t}
    - {os: linux, compiler: gcc-9, python: 3.13}

build:
  source: kernels
  options: {KERNELS_FAST_MATH: OFF}
  cuda_architectures: [75, 90]
  exports: [kern_axpy, kern_gemm, kern_tensor_load]

suites:
  correctness: {path: suites/correctness}
  native: {kind: ctest}
  performance: {path: suites/performance, kind: benchmark}

overrides:
  - when: {compiler: [gcc, clang]}
    build: {cflags: [-Wall, -Wextra]}
  - when: {compiler: [clang-cl, msvc]}
    build: {cflags: [/W4]}
  - when: {os: linux, arch: x86, cpu: default}
    suites: {correctness: {workers: 2}}

ci:
  install: [.]
