matrix:
  bits: [32, 64]
build: {options: {FORM: broken}}
