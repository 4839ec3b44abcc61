matrix:
  bits: [32, 64]
  include: [{arch: s390x}]
build: {options: {FORM: fixed}}
