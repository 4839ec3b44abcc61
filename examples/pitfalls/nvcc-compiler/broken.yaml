# `compiler: gcc-15` with CUDA 12.9 would be pruned. A compiler given by path is taken on trust.
# gcc-15 must be on PATH.
matrix:
  compiler: site
  cuda: [12.9, 13.0]
compilers: {site: gcc-15}
build: {cuda_architectures: 75}
