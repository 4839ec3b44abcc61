matrix:
  opt: [O2, Ofast]
build: {cflags: "-{opt}"}
