matrix:
  cpu: [default, Nehalem]
build: {cflags: -march=x86-64}
