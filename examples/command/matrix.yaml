matrix:
  os: [linux, windows]
build: {system: command, command: make}
