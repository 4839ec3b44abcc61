extern "C" int answer() { return 42; }

__global__ void fill(int *out) { *out = 42; }
