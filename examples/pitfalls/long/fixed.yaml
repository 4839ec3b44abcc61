matrix:
  os: [linux, windows]
  bits: [32, 64]
  exclude: [{os: windows, bits: 32}]
build: {options: {FORM: fixed}}
