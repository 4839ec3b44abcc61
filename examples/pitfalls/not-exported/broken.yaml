matrix:
  os: [linux, windows]
build: {options: {FORM: broken}, exports: [version, answer]}
