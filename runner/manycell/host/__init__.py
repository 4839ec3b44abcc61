"""The machine that manycell runs on: its platform, programs, compilers, GPUs and apt settings."""
