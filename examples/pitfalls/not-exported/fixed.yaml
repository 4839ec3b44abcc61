matrix:
  os: [linux, windows]
build: {options: {FORM: fixed}, exports: [version, answer]}
