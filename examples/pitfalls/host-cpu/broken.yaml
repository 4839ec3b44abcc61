matrix:
  cpu: [default, Nehalem]
build: {cflags: -march=native}
