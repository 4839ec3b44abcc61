"""Cells with `gpu: emulated`: that correct kernels pass, and that faults go to their test and line."""

import os
import re
from pathlib import Path

import pytest
from harness import REPOSITORY, Project

pytestmark = pytest.mark.cuda

PROGRAMS = """
    cmake_minimum_required(VERSION 3.21)
    project(programs CUDA)
    enable_testing()
    file(GLOB sources *.cu)
    foreach(source ${sources})
      get_filename_component(name ${source} NAME_WE)
      add_executable(${name} ${source})
      add_test(NAME ${name} COMMAND ${name})
    endforeach()
    """
LIBRARY = """
    cmake_minimum_required(VERSION 3.21)
    project(demo CUDA)
    add_library(demo SHARED k.cu)
    target_link_libraries(demo PRIVATE cuda)
    """
EMULATED = "linux-64-gcc-cuda12.9-emulated"
ONE_CELL = "matrix: {cuda: 12.9, gpu: emulated}\n"
CTEST = "suites: {native: {kind: ctest}}\n"


def copy_programs(folder, root, matrix):
    project = Project.copy_of(folder, root)
    settings = "build: {cudaflags: [--extended-lambda]}\n"
    return project.write({"CMakeLists.txt": PROGRAMS, "matrix.yaml": matrix + settings + CTEST})


@pytest.mark.no_cover
def test_correct_programs_pass_under_each_check(tmp_path):
    matrix = """\
matrix:
  include:
    - {cuda: 12.9, gpu: emulated, sanitizer: tsan}
    - {cuda: 13.0, gpu: emulated}
    - {cuda: 12.9, gpu: emulated, compiler: clang, sanitizer: asan+ubsan}
overrides:
  - {when: {compiler: clang}, build: {cuda_architectures: [86]}}
"""
    ran = copy_programs(Path(__file__).with_name("kernels"), tmp_path, matrix).run()
    assert list(ran.statuses.values()) == ["passed"] * 3, ran
    for name in ran.cells:
        tests = ran.tests(name)
        assert sorted(tests) == ["api", "language", "libraries", "numbers", "streams", "threads"]
        assert tests["language"]["output"] == "[   42|ab |1.50|1099511627776|z|0xff|  7|%]\n"


@pytest.mark.no_cover
def test_the_shared_cases_pass(tmp_path):
    cases = REPOSITORY.parent / "shared/cases/features/cuda-kernels"
    if not cases.exists() and not os.environ.get("CI"):
        pytest.skip("there is no ../shared")
    project = copy_programs(cases, tmp_path, ONE_CELL)
    (tmp_path / "bugs.cu").unlink()
    ran = project.run()
    assert ran.outcomes() == dict.fromkeys(["cub", "features", "groups", "thrust"], "passed"), ran


# Each line that a report must name has a comment with the name of its test.
FAULTS = """\
#undef NDEBUG
#include <assert.h>
#include <cuda.h>
#include <mma.h>
__global__ void fill(int *p, int n) { if (threadIdx.x < n) p[threadIdx.x] = 1; }
__global__ void past_end(int *p) { p[threadIdx.x + 1] = 1; } // past_end
__global__ void past_shared(int *p) { __shared__ int s[63]; s[threadIdx.x] = 1; } // past_shared
__global__ void past_dynamic(int *p) { extern __shared__ int d[]; d[threadIdx.x] = 1; } // past_dynamic
__global__ void past_local(int *p) { int own[2] = {}; own[p[0] + 2] = 1; p[1] = own[p[2]]; } // past_local
__global__ void freed(int *p) { p[threadIdx.x] = 1; } // freed
__global__ void no_atomic(int *p) { p[63] += 1; } // no_atomic
__global__ void order(int *p) {
    if (threadIdx.x == 0) p[0] = 7;
    if (threadIdx.x == 63) p[63] = p[0]; // order
}
__global__ void unset(int *p) { __shared__ int s[64]; if (threadIdx.x == 63) p[63] = s[5]; } // unset
__global__ void gone_past(int *p) {
    if (threadIdx.x < 16) __syncthreads(); // gone_past
    p[threadIdx.x] = 0;
}
__global__ void short_loop(int *p) {
    for (int i = threadIdx.x; i < 100; i += 64) __syncthreads(); // short_loop
}
__device__ void store_some(int *p) { if (threadIdx.x > 15) return; p[threadIdx.x] = 0; }
__global__ void after_helper(int *p) {
    store_some(p);
    if (threadIdx.x < 16) __syncthreads(); // after_helper
}
__global__ void left_by_break(int *p) {
    while (true) {
        if (threadIdx.x >= 32 >> p[0]++ / 64) break;
        __syncthreads(); // left_by_break
    }
}
__global__ void constant_index(int *p) { int own[3] = {1, 2, 3}; p[threadIdx.x] = own[3]; } // constant_index
__device__ int table[4] = {1, 2, 3, 4}, neighbour[4];
__global__ void past_variable(int *p) { for (int *at = table; at != table + 5 + p[0]; at++) neighbour[0] = *at; } // past_variable
__global__ void set_and_add(int *p) { if (threadIdx.x == 0) p[1] = 5; atomicAdd(p + 1, 1); } // set_and_add
__global__ void two_barriers(int *p) {
    if (threadIdx.x < 32) __syncthreads(); // two_barriers
    else __syncthreads();
}
__global__ void host_pointer(int *p) { p[0] = 1; } // host_pointer
__global__ void far_away(int *p) { p[1 << 30] = 1; } // far_away
__global__ void misaligned(int *p) { *(long *)(p + 1) = 1; } // misaligned
__global__ void assertion(int *p) { assert(p[0] == 1); } // assertion
__global__ void tensor_cores(int *p) {
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> tile;
    nvcuda::wmma::load_matrix_sync(tile, (float *)p, 16, nvcuda::wmma::mem_row_major);
    p[0] = tile.x[0];
}
__global__ void unknown_ptx(int *p) { asm("add.cc.u32 %0, 1, 2;" : "=r"(p[0])); }
__global__ void walked_local(int *p) { int own[4]; for (int *at = own; at != own + 5 + p[0]; at++) *at = 1; p[1] = own[p[2]]; } // walked_local
__device__ int add_up(int *at, int n) { return n ? at[n] * 3 % add_up(at, n - 1) - add_up(at, n - 1) : 9; } // local_in_callee
__global__ void local_in_callee(int *p) { int own[2] = {}; p[1] = add_up(own, p[0] + 2); }
__global__ void only_shuffled(int *p) {
    __shared__ int s[64];
    s[threadIdx.x] = 1;
    int own = __shfl_sync(~0u, 1, 0);
    p[threadIdx.x] = own + s[threadIdx.x ^ 1]; // only_shuffled
}
__global__ void wait_for_host(volatile int *p) { while (!*p); }
__managed__ int variable[64];
__global__ void set_variable() { variable[threadIdx.x] = 1; }
__global__ void copy_last(int *to, int *from) { to[63] = from[63]; } // two_streams
static int *make() { int *p; cudaMalloc(&p, 256); cudaMemset(p, 0, 256); return p; }
static int last(int *p) { int got = -1; cudaMemcpy(&got, p + 63, 4, cudaMemcpyDeviceToHost); return got; }
#define RUN(name) extern "C" int run_##name() { int *p = make(); name<<<1, 64, 64>>>(p); return last(p); }
RUN(past_end) RUN(past_shared) RUN(past_dynamic) RUN(past_local) RUN(no_atomic) RUN(order) RUN(unset)
RUN(gone_past) RUN(short_loop) RUN(two_barriers) RUN(misaligned) RUN(assertion) RUN(tensor_cores)
RUN(unknown_ptx) RUN(far_away) RUN(after_helper) RUN(left_by_break) RUN(constant_index)
RUN(past_variable) RUN(set_and_add) RUN(walked_local) RUN(local_in_callee) RUN(only_shuffled)
extern "C" int run_fill() { int *p = make(); fill<<<1, 64>>>(p, 64); return last(p); }
extern "C" int run_freed() { int *p = make(); cudaFree(p); freed<<<1, 64>>>(p); return 0; }
extern "C" int run_host_pointer() { int own; host_pointer<<<1, 1>>>(&own); return 0; }
extern "C" int run_device_pointer() { return make()[1]; } // device_pointer
static cudaStream_t make_stream() { cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking); return s; }
static int *make_pinned() { int *p; cudaMallocHost(&p, 256); memset(p, 0, 256); return p; }
extern "C" int run_no_wait() {
    int *p;
    cudaMallocManaged(&p, 256);
    fill<<<1, 64>>>(p, 64);
    return p[63]; // no_wait
}
extern "C" int run_no_wait_for_variable() { set_variable<<<1, 64>>>(); return variable[63]; } // no_wait_for_variable
extern "C" int run_wrong_wait() {
    int *p = make(), *back = make_pinned();
    fill<<<1, 64>>>(p, 64);
    cudaMemcpyAsync(back, p, 256, cudaMemcpyDeviceToHost);
    cudaStreamSynchronize(make_stream());
    return back[63]; // wrong_wait
}
extern "C" int run_reused_buffer() {
    int *p = make(), *buffer = make_pinned();
    cudaMemcpyAsync(p, buffer, 256, cudaMemcpyHostToDevice);
    fill<<<1, 1>>>(p, 1);
    buffer[63] = 5; // reused_buffer
    return last(p);
}
extern "C" int run_two_streams() {
    int *p = make(), *other = make();
    cudaDeviceSynchronize();
    fill<<<1, 64, 0, make_stream()>>>(p, 64);
    copy_last<<<1, 1, 0, make_stream()>>>(other, p);
    cudaDeviceSynchronize();
    return last(other);
}
extern "C" int run_copy_in_other_stream() {
    int *p = make();
    cudaDeviceSynchronize();
    fill<<<1, 64, 0, make_stream()>>>(p, 64);
    cudaMemsetAsync(p, 0, 256, make_stream()); // copy_in_other_stream
    return cudaDeviceSynchronize();
}
extern "C" int run_wait_for_host() { int *p = make_pinned(); wait_for_host<<<1, 1>>>(p); *p = 1; return cudaDeviceSynchronize(); }
extern "C" int run_wait_on_managed() { int *p; cudaMallocManaged(&p, 4); *p = 0; wait_for_host<<<1, 1>>>(p); *p = 1; return cudaDeviceSynchronize(); }
extern "C" int run_driver() { return cuInit(0); }
extern "C" int run_graph() { cudaGraph_t graph; return cudaGraphCreate(&graph, 0); }
"""
ALWAYS = {
    "past_local": "at offset 8 of a local variable, which has 8 bytes",
    "walked_local": "at offset 16 of a local variable, which has 16 bytes",
    "local_in_callee": "at offset 8 of a local variable, which has 8 bytes",
    "no_wait": "the host reads managed memory too early; a launch that it has not waited for writes it at k.cu:",
    "no_wait_for_variable": "the host reads the __managed__ variable `variable` too early",
    "wrong_wait": "the host reads pinned memory too early; a copy that it has not waited for writes",
    "reused_buffer": "the host writes pinned memory too early; a copy that it has not waited for reads",
    "two_streams": "reads it; a launch in another stream writes it at k.cu:",
    "order": "data race on device memory",
    "unset": "depends on unset memory: it fails if that is all ones, and passes if it is zeros",
    "gone_past": "thread (16,0,0) of block (0,0,0) has gone past it",
    "short_loop": "thread (36,0,0) of block (0,0,0) has gone past it",
    "after_helper": "thread (16,0,0) of block (0,0,0) has gone past it",
    "left_by_break": "has gone past it",
    "constant_index": "at offset 12 of a local variable",
    "past_variable": "at offset 16 of the __device__ variable `table`",
    "two_barriers": "not all threads reach this barrier; thread (32,0,0) of block (0,0,0) waits at",
    "host_pointer": "writes 4 bytes through a host pointer",
    "device_pointer": "the host uses a device pointer",
    "far_away": "overrun: ",
    "misaligned": "no multiple of 8",
    "assertion": "the assertion `p[0] == 1` has failed",
}
WITH_ASAN = {
    "past_end": "thread (63,0,0) of block (0,0,0) writes 4 bytes at offset 256 of device memory",
    "past_shared": "at offset 252 of the __shared__ variable `s`, which has 252 bytes",
    "past_dynamic": "at offset 64 of dynamic shared memory, which has 64 bytes",
    "freed": "use after free",
}
WITH_TSAN = {
    "only_shuffled": "data race on the __shared__ variable `s`",
    "copy_in_other_stream": "a memset writes it; a launch in another stream writes it",
    "set_and_add": "data race on device memory",
    "no_atomic": "data race on device memory",
}
LACKS = {
    "tensor_cores": "tensor cores (",
    "unknown_ptx": "the PTX instruction add.cc.u32",
    "driver": "the driver API (cuInit)",
    "wait_for_host": "kernels that wait for the host",
    "wait_on_managed": "kernels that wait for the host",
    "graph": "graphs (cudaGraphCreate)",
}
FAULT_TESTS = f"""
    import pytest
    pytestmark = pytest.mark.gpu
    WANTED = dict(order=7, unset=0, no_atomic=64, no_wait=1, no_wait_for_variable=1, wrong_wait=1, reused_buffer=0, two_streams=1)
    @pytest.mark.parametrize("name", {[*ALWAYS, *WITH_ASAN, *WITH_TSAN, *LACKS]})
    def test_kernel(cell, name):
        got = getattr(cell.load("demo"), "run_" + name)()
        assert got == WANTED.get(name, got)
    def test_innocent(cell):
        assert cell.load("demo").run_fill() == 1
    @pytest.fixture(scope="module")
    def driver(cell):
        cell.load("demo").run_driver()
    def test_first_of_fixture(driver): pass
    def test_second_of_fixture(driver): pass
    """


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    matrix = "matrix: {cuda: 12.9, gpu: emulated, sanitizer: [none, asan, tsan]}"
    files = {"CMakeLists.txt": LIBRARY, "k.cu": FAULTS, "tests/test_k.py": FAULT_TESTS}
    return Project(tmp_path_factory.mktemp("faults"), matrix, files).run()


@pytest.mark.xdist_group("faults")
@pytest.mark.parametrize(
    ("cell", "found"),
    [
        (EMULATED, ALWAYS),
        (f"{EMULATED}-asan", ALWAYS | WITH_ASAN),
        (f"{EMULATED}-tsan", ALWAYS | WITH_TSAN),
    ],
)
def test_each_fault_fails_its_own_test_with_its_line(faults, cell, found):
    tests = faults.tests(cell)
    failed = {name for name, test in tests.items() if test["outcome"] not in ("passed", "skipped")}
    assert failed == {f"test_kernel[{name}]" for name in found}, faults
    lines = {line.rpartition("// ")[2]: number for number, line in enumerate(FAULTS.split("\n"), 1)}
    for name, words in found.items():
        test = tests[f"test_kernel[{name}]"]
        assert words in test["message"]
        assert (test["native_location"], test["failure"]["kind"]) == (
            f"k.cu:{lines[name]}",
            "kernel_fault",
        )
    assert tests["test_innocent"]["outcome"] == "passed"


@pytest.mark.xdist_group("faults")
def test_what_the_emulator_lacks_skips_the_test_and_is_named(faults):
    tests = faults.tests(EMULATED)
    wanted = {f"test_kernel[{name}]": words for name, words in LACKS.items()}
    wanted |= dict.fromkeys(["test_first_of_fixture", "test_second_of_fixture"], LACKS["driver"])
    for name, words in wanted.items():
        assert tests[name]["outcome"] == "skipped", tests[name]
        assert tests[name]["message"].startswith(f"the GPU emulator lacks {words}")


@pytest.mark.xdist_group("faults")
def test_a_verdict_that_changes_with_timing_or_order_is_called_that(faults):
    message = faults.tests(EMULATED)["test_kernel[no_wait]"]["message"]
    launch = FAULTS.split("\n").index("    return p[63]; // no_wait")
    assert message.startswith(
        "the verdict depends on timing: it passes if launches and copies end at once"
    )
    assert message.endswith(f"at k.cu:{launch}")
    message = faults.tests(EMULATED)["test_kernel[order]"]["message"]
    assert message.startswith("the verdict depends on the order of threads: it passes in ascending")


MAIN = """\
#include "value.h"
__device__ int add(int, int);
extern __device__ int addend;
extern "C" int from_c(void);
__global__ void compute(int *out) { *out = add(VALUE, addend); }
int main() {
    int *out;
    cudaMallocManaged(&out, 4);
    compute<<<1, 1>>>(out);
    return cudaDeviceSynchronize() || *out + from_c() != 42;
}
"""
SEPARATE = {
    "main.cu": MAIN,
    "value.h": '#ifdef __CUDA_ARCH__\n#include "device.h"\n#else\n#define VALUE 0\n#endif',
    "device.h": "#define VALUE 30",
    "add.cu": "__device__ int addend = 10;\n__device__ int add(int a, int b) { return a + b; }",
    "plain.c": "int from_c(void) { return 2; }",
}
BUILDS = {
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.24)
            set(CMAKE_CUDA_ARCHITECTURES native)
            project(demo C CUDA)
            find_package(CUDAToolkit REQUIRED)
            add_library(add STATIC add.cu plain.c)
            add_executable(demo main.cu)
            set_target_properties(add demo PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
            target_link_libraries(demo add CUDA::cudart_static CUDA::cuda_driver)
            """
    },
    "meson": {
        "meson.build": """
            project('demo', 'c', 'cuda')
            executable('demo', 'main.cu', 'add.cu', 'plain.c', cuda_args: '-rdc=true', dependencies: dependency('cuda'))
            """
    },
    "command": {
        "Makefile": """\
demo: main.o add.o plain.o
\t$(CUDA_HOME)/bin/nvcc -dlink main.o add.o -o linked.o
\t$(CC) $^ linked.o -o $@ -L$(CUDA_HOME)/lib64 -lcudart
%.o: %.cu
\tnvcc -dc -MMD -gencode arch=compute_61,code=sm_61 -Xcompiler -Wall,-fno-tree-vrp $< -o $@
-include main.d
"""
    },
}


@pytest.mark.parametrize("system", BUILDS)
def test_separately_compiled_sources_build_and_follow_an_edit(tmp_path, system):
    suites = "suites: {demo: {kind: command, command: [demo], gpu: true}}"
    matrix = f"{ONE_CELL}build: {{system: {system}}}\n{suites}"
    project = Project(tmp_path / "a folder", matrix, SEPARATE | BUILDS[system])
    ran = project.run()
    assert ran.cell["status"] == "passed", ran
    assert [name for name in ran.cell["binaries"][0]["dependencies"] if "cuda" in name] == [
        "libmanycell_cuda.so"
    ]
    # Only the device's half reads this header.
    assert project.write({"device.h": "#define VALUE 31"}).run().outcomes() == {"demo": "failed"}


def test_a_wheels_backend_builds_the_kernels(tmp_path):
    files = {
        "pyproject.toml": """
            [build-system]
            requires = ["scikit-build-core"]
            build-backend = "scikit_build_core.build"
            [project]
            name = "demo"
            version = "1"
            """,
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo CXX CUDA)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
            python_add_library(demo MODULE demo.cu WITH_SOABI)
            install(TARGETS demo DESTINATION .)
            """,
        "demo.cu": """
            #include <Python.h>
            __managed__ int total;
            __global__ void count() { atomicAdd(&total, 1); }
            static PyObject *run(PyObject *, PyObject *) {
                count<<<3, 14>>>();
                cudaDeviceSynchronize();
                return PyLong_FromLong(total);
            }
            static PyMethodDef methods[] = {{"run", run, METH_NOARGS}, {}};
            static PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo", nullptr, -1, methods};
            PyMODINIT_FUNC PyInit_demo() { return PyModule_Create(&module); }
            """,
        "tests/test_demo.py": "import demo, pytest\n@pytest.mark.gpu\ndef test_run(): assert demo.run() == 42",
    }
    ran = Project(tmp_path, ONE_CELL + "build: {system: python}", files).run()
    assert (ran.cell["status"], ran.outcomes()) == ("passed", {"test_run": "passed"}), ran


def test_a_cell_is_partial_if_a_test_lacks_something_or_none_has_launched_a_kernel(tmp_path):
    files = {"CMakeLists.txt": PROGRAMS, "plain.cu": "int main() {}"}
    project = Project(tmp_path, ONE_CELL + CTEST, files)
    ran = project.run()
    assert (ran.cell["status"], ran.cell["reason"][:29]) == (
        "partial",
        "no test has launched a kernel",
    ), ran
    ran = project.write({"graph.cu": "int main() { cudaGraph_t g; cudaGraphCreate(&g, 0); }"}).run()
    assert (ran.code, ran.cell["status"], ran.outcomes()["graph"]) == (0, "partial", "skipped"), ran
    assert (
        ran.cell["reason"] == "gpu tests skipped: the GPU emulator lacks graphs (cudaGraphCreate)"
    )


def test_a_failure_before_a_lack_stays_a_failure(tmp_path):
    files = {
        "CMakeLists.txt": LIBRARY,
        "k.cu": 'extern "C" int lack() { cudaGraph_t graph; return cudaGraphCreate(&graph, 0); }',
        "tests/test_k.py": """
            import pytest
            @pytest.fixture
            def lack_at_the_end(cell):
                yield
                cell.load("demo").lack()
            def test_right(lack_at_the_end): pass
            def test_wrong(lack_at_the_end): assert 1 + 1 == 3
            """,
    }
    ran = Project(tmp_path, ONE_CELL, files).run()
    assert ran.outcomes() == {"test_right": "skipped", "test_wrong": "failed"}, ran
    assert "(1 + 1) == 3" in ran.tests()["test_wrong"]["message"]


def test_openmp_and_flushing_are_as_nvcc_has_them(tmp_path):
    files = {
        "CMakeLists.txt": PROGRAMS
        + """enable_language(CXX)
    find_package(OpenMP REQUIRED COMPONENTS CXX)
    target_sources(parallel PRIVATE count.cpp)
    target_compile_options(parallel PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fopenmp>)
    target_link_libraries(parallel OpenMP::OpenMP_CXX)
    target_compile_options(flushing PRIVATE --use_fast_math)
    """,
        "count.cpp": """
            int count() {
                int threads = 0;
            #pragma omp parallel num_threads(2) reduction(+ : threads)
                threads++;
                return threads;
            }
            """,
        "parallel.cu": """
            #include <omp.h>
            int count();
            __managed__ int total;
            __global__ void add(int value) { atomicAdd(&total, value); }
            int main() {
            #pragma omp parallel num_threads(3)
                add<<<1, 1>>>(1 << omp_get_thread_num());
                return cudaDeviceSynchronize() || total != 7 || count() != 2;
            }
            """,
        "flushing.cu": """
            __managed__ float tiny = 1e-40f, small = 1e-20f, close = 1 + 0x1p-12f, got[5];
            __managed__ double tiny_double = 1e-310;
            __global__ void compute() {
                got[0] = small * small;
                got[1] = tiny * 1e30f + sqrtf(tiny) + (tiny > 0) + double(tiny);
                got[2] = tiny;
                got[3] = close * close - 1 - fmaf(close, close, -1);
                got[4] = float(tiny_double * 1e270);
                tiny_double *= 2;
            }
            int main() {
                compute<<<1, 1>>>();
                cudaDeviceSynchronize();
                return got[0] || got[1] || !got[2] || got[3] || got[4] || !tiny_double;
            }
            """,
    }
    ran = Project(tmp_path, ONE_CELL + CTEST, files).run()
    assert ran.outcomes() == {"parallel": "passed", "flushing": "passed"}, ran


def test_tsan_blames_only_what_is_wrong_with_streams_and_the_heap(tmp_path):
    start = """
        cudaStream_t make() { cudaStream_t s; cudaStreamCreate(&s); return s; }
        __managed__ int flag, value;
        """
    files = {
        "CMakeLists.txt": PROGRAMS
        + "set_source_files_properties(team.cu PROPERTIES COMPILE_OPTIONS -fopenmp)\n    target_link_libraries(team gomp)",
        "consumer.cu": start
        + """
        __global__ void give() { value = 5; __threadfence(); atomicExch(&flag, 1); }
        __global__ void take() { while (!atomicAdd(&flag, 0)); value *= 2; }
        int main() { give<<<1, 1, 0, make()>>>(); take<<<1, 1, 0, make()>>>(); cudaDeviceSynchronize(); return value != 10; }
        """,
        "unchanged.cu": start
        + """
        __global__ void use() {
            int *own = new int(value);
            if (threadIdx.x == 0) value = *own;
            atomicAdd(&flag, isnan(nanf("")));
            delete own;
        }
        int main() { use<<<2, 2>>>(); cudaDeviceSynchronize(); return flag != 4; }
        """,
        "release.cu": start
        + """__global__ void set(int *p) { *p = 1; }
        int main() { int *p; cudaMalloc(&p, 4); set<<<1, 1, 0, make()>>>(p);
          cudaFreeAsync(p, make()); }
        """,
        "team.cu": """
        int main() {
            int count = 0;
        #pragma omp parallel num_threads(2) reduction(+ : count)
            count++;
            return count != 2;
        }
        """,
    }
    matrix = "matrix: {cuda: 12.9, gpu: emulated, sanitizer: tsan}\n"
    ran = Project(tmp_path, matrix + CTEST, files).run()
    wanted = {"consumer": "passed", "unchanged": "passed", "release": "failed", "team": "skipped"}
    assert ran.outcomes() == wanted, ran
    message = ran.tests()["release"]["message"]
    assert "(release.cu:5): data race on device memory: a release writes it; a launch" in message


def test_exec_prints_the_line_of_a_fault(tmp_path):
    source = "__global__ void fill(int *p) {\n  *p = 1;\n}\nint main() { fill<<<1, 1>>>(nullptr); }"
    project = Project(tmp_path, ONE_CELL + CTEST, {"CMakeLists.txt": PROGRAMS, "a.cu": source})
    ran = project.call("exec", EMULATED, "--", "a")
    assert re.search(r"through a null pointer\n.*fill.* at .*a\.cu:2\n", str(ran), re.DOTALL), ran


def test_a_source_that_only_nvcc_compiles_is_not_the_users_fault(tmp_path):
    files = {
        "CMakeLists.txt": PROGRAMS,
        "a.cu": "#ifdef __clang__\n#error not clang\n#endif\nint main() {}",
    }
    project = Project(tmp_path, ONE_CELL + CTEST, files)
    ran = project.run()
    assert ran.cell["status"] == "skipped", ran
    assert ran.cell["reason"].endswith(
        "a.cu, which nvcc accepts: " + f"{tmp_path}/a.cu:2:2: error: not clang"
    )
    ran = project.write({"a.cu": "int main() {\n  return missing;\n}"}).run()
    assert (ran.cell["status"], ran.cell["stages"][-1]["location"]) == ("failed", "a.cu:2"), ran


def test_a_test_that_only_checks_what_another_has_computed_is_run_again_too(tmp_path):
    files = {
        "CMakeLists.txt": PROGRAMS
        + """set_tests_properties(write PROPERTIES FIXTURES_SETUP result)
    add_test(NAME check COMMAND grep 7 result.txt)
    set_tests_properties(check PROPERTIES FIXTURES_REQUIRED result)
    """,
        "write.cu": """
            __managed__ int first, second;
            __global__ void pass_on() { if (threadIdx.x == 0) first = 7; else second = first; }
            int main() { pass_on<<<1, 2>>>(); cudaDeviceSynchronize(); fprintf(fopen("result.txt", "w"), "%d", second); }
            """,
    }
    ran = Project(tmp_path, ONE_CELL + CTEST, files).run()
    assert ran.outcomes() == {"write": "passed", "check": "failed"}, ran
    assert ran.tests()["check"]["native_location"] == "write.cu:2"


def test_a_test_that_is_flaky_anyway_is_not_blamed_on_its_kernel(tmp_path):
    source = f"""
        #include <sys/stat.h>
        __global__ void nothing() {{}}
        int main() {{ nothing<<<1, 1>>>(); return mkdir("{tmp_path}/once", 0700) != 0; }}
        """
    ran = Project(
        tmp_path / "p", ONE_CELL + CTEST, {"CMakeLists.txt": PROGRAMS, "once.cu": source}
    ).run()
    assert ran.cell["status"] == "passed", ran


def test_init_writes_an_emulated_cell(tmp_path):
    source = "__global__ void nothing() {}\nint main() { nothing<<<1, 1>>>(); }"
    project = Project(tmp_path, files={"CMakeLists.txt": PROGRAMS, "a.cu": source})
    assert project.call("init").code == 0
    ran = project.run("gpu=emulated")
    assert ran.statuses == {EMULATED: "passed"}, ran
    assert ran.cell["runtime"] == "emulated GPU"
