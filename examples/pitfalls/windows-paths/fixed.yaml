matrix:
  os: [linux, windows]
suites: {tests: test_fixed.py}
