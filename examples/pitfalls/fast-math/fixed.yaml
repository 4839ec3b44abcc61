matrix:
  opt: [O2, Ofast]
build: {cflags: "-{opt} -fno-fast-math"}
