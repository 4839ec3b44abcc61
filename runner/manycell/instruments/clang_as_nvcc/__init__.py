"""What the programs share that stand in for nvcc, and have clang compile CUDA sources.

Those are the GPU emulator's and that of CUDA for Windows. `driver.nvcc_line` reads their arguments.
"""

import os

INCLUDE_FOLDER = os.path.join(os.path.dirname(__file__), "include")
"""The folder with the headers that make clang more like nvcc."""
