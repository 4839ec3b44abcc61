"""The one program behind a cell's cc, c++, ar and nvcc."""
