matrix:
  os: [linux, windows]
