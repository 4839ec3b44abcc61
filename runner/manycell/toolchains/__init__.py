"""One module for each compiler family, and CUDA."""
