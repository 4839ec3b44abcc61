matrix:
  os: [linux, windows]
build: {options: {FORM: broken}}
