matrix:
  os: [linux, windows]
  bits: [32, 64]
  exclude: [{os: windows, bits: 32}]
suites: {tests: test_fixed.py}
