matrix:
  cuda: [12.9, 13.0]
build: {cuda_architectures: [75]}
overrides:
  - {when: {cuda: 12.9}, build: {cuda_architectures: [60]}}
