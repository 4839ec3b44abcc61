matrix:
  include:
    - {os: linux}
    - {os: linux, arch: aarch64}

native_deps: {debian: [libbenchmark-dev]}

suites:
  speed:
    kind: benchmark
    command: [bench]
    count: true
    limits:
      "BM_sum/16384": {max_instructions: 25000}
