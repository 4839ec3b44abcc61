matrix:
  cuda: [12.9, 13.0]
build: {cuda_architectures: [60, 75]}
