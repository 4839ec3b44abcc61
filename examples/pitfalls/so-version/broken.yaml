matrix:
  os: [linux, windows]
suites: {tests: test_broken.py}
