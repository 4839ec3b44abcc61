"""Times kernels in an emulated cell, beside the same loops in plain C.

    nox -s bench -- emulator_speed [REPETITIONS]

The loops are compiled by the cell's gcc with -O2, and run on one core. Each time is the median of
the repetitions, and has no copies in it.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from common import (
    MANYCELL_COMMAND,
    build_environment,
    parse_repetitions,
    print_table_header,
    print_table_row,
    write_files,
)

_LOOPS = """\
#include <math.h>
void axpy_loop(int n, float a, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}
void blur_loop(int side, const float *in, float *out) {
    for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++) {
            int i = y * side + x;
            out[i] = (in[i] + in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) / 5;
        }
}
void wave_loop(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = expf(-x[i]) * sinf(x[i]);
}
void product_loop(int side, const float *a, const float *b, float *c) {
    for (int row = 0; row < side; row++)
        for (int column = 0; column < side; column++) {
            float total = 0;
            for (int k = 0; k < side; k++) total += a[row * side + k] * b[k * side + column];
            c[row * side + column] = total;
        }
}
"""
_KERNELS = """\
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>
extern "C" void axpy_loop(int, float, const float *, float *), blur_loop(int, const float *, float *),
    wave_loop(int, const float *, float *), product_loop(int, const float *, const float *, float *);
__global__ void axpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
__global__ void blur(int side, const float *in, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
        out[i] = (in[i] + in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) / 5;
}
__global__ void wave(int n, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = expf(-x[i]) * sinf(x[i]);
}
__global__ void product(int side, const float *a, const float *b, float *c) {
    __shared__ float from_a[16][16], from_b[16][16];
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float total = 0;
    for (int start = 0; start < side; start += 16) {
        from_a[threadIdx.y][threadIdx.x] = a[row * side + start + threadIdx.x];
        from_b[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * side + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) total += from_a[threadIdx.y][k] * from_b[k][threadIdx.x];
        __syncthreads();
    }
    c[row * side + column] = total;
}
template <class Work> double measure(Work work) {
    std::vector<double> seconds;
    for (int round = 0; round < REPETITIONS; round++) {
        auto start = std::chrono::steady_clock::now();
        work();
        if (cudaDeviceSynchronize()) exit(1);
        seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(seconds.begin(), seconds.end());
    return seconds[seconds.size() / 2];
}
#define COMPARE(name, kernel, loop) printf("%s|%g|%g\\n", name, measure([&] { kernel; }), measure([&] { loop; }))
#define ALL(...) __VA_ARGS__
int main() {
    const int n = 1 << 20;
    float *x, *y;
    cudaMallocManaged(&x, n * sizeof(float));
    cudaMallocManaged(&y, n * sizeof(float));
    for (int i = 0; i < n; i++) x[i] = y[i] = i % 7;
    COMPARE("axpy of 2^20 floats", ALL(axpy<<<n / 256, 256>>>(n, 2, x, y)), axpy_loop(n, 2, x, y));
    COMPARE("a five-point blur of 1024 x 1024", ALL(blur<<<dim3(64, 64), dim3(16, 16)>>>(1024, x, y)), blur_loop(1024, x, y));
    COMPARE("exp and sin of 2^20 floats", ALL(wave<<<n / 256, 256>>>(n, x, y)), wave_loop(n, x, y));
    COMPARE("a tiled product of 512 x 512", ALL(product<<<dim3(32, 32), dim3(16, 16)>>>(512, x, x, y)), product_loop(512, x, x, y));
}
"""
_MAKEFILE = """\
speed: kernels.cu loops.c
\t$(CC) -O2 -c loops.c
\tnvcc -O2 -DREPETITIONS={repetitions} kernels.cu loops.o -o speed
"""
_MATRIX = """\
matrix: {cuda: 12.9, gpu: emulated, sanitizer: [none, asan, tsan]}
build: {system: command, command: make}
suites: {speed: {kind: command, command: [speed], exclusive: true}}
"""


def main() -> None:
    """Print the times."""
    repetitions = parse_repetitions(__doc__, name="REPETITIONS", default=9)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        makefile = _MAKEFILE.format(repetitions=repetitions)
        files = {"loops.c": _LOOPS, "kernels.cu": _KERNELS, "Makefile": makefile}
        write_files(project, files | {"matrix.yaml": _MATRIX})
        command = [*MANYCELL_COMMAND, "run", "-j1"]
        subprocess.run(command, cwd=project, env=build_environment(), check=True)
        cells = json.loads((project / "reports/results.json").read_text())["cells"]

    plain, with_asan, with_tsan = (
        [line.split("|") for line in cell["tests"][0]["output"].splitlines()] for cell in cells
    )
    print_table_header(["kernel"], ["plain C", "emulated", "ratio", "with asan", "with tsan"])
    for (name, emulated, loop), asan, tsan in zip(plain, with_asan, with_tsan, strict=True):
        times = [
            f"{1000 * float(seconds):.1f} ms" for seconds in (loop, emulated, asan[1], tsan[1])
        ]
        print_table_row(name, *times[:2], f"{float(emulated) / float(loop):.1f}", *times[2:])


if __name__ == "__main__":
    main()
