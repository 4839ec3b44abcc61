matrix:
  include: [{os: linux}, {os: windows}, {os: windows, compiler: clang-cl}]
build: {options: {FORM: fixed}}
