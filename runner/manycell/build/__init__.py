"""One module for each build system; and what is measured from compilers and binaries."""
