# Without a version, each cell gets a gcc that its toolkit accepts.
matrix:
  compiler: gcc
  cuda: [12.9, 13.0]
build: {cuda_architectures: 75}
