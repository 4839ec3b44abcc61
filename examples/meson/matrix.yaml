matrix:
  os: [linux, windows]
suites:
  tests: tests
  check: {kind: command, command: [check]}
