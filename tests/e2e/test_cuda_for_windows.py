"""CUDA in clang-cl cells: the kernels are compiled by clang, and the binaries start under Wine."""

import pytest
from harness import Project

pytestmark = [pytest.mark.cuda, pytest.mark.wine]
KERNEL = """
    #include <cuda_runtime.h>
    #include <thrust/device_vector.h>
    #include <thrust/reduce.h>
    #undef NDEBUG
    #include <assert.h>
    __device__ float factor();
    __global__ void idle();
    __global__ void scale(float *values) { assert(values); values[threadIdx.x] *= factor(); }
    extern "C" __declspec(dllexport) float add_up() {
        thrust::device_vector<float> values(32, 1);
        scale<<<1, 32>>>(thrust::raw_pointer_cast(values.data()));
        idle<<<1, 1>>>();
        return thrust::reduce(values.begin(), values.end());
    }
    extern "C" __declspec(dllexport) int long_bytes() { return sizeof(long); }
    """
TESTS = """
    import pytest
    def test_host(cell): assert cell.load("demo").long_bytes() == 4
    @pytest.mark.gpu
    def test_kernel(cell): cell.load("demo").add_up()
    """


def build_with_nvcc(tmp_path, code, *options):
    matrix = "matrix: {os: windows, compiler: clang-cl, cuda: 12.9}\n"
    matrix += f"build: {{command: [nvcc, {', '.join(options)}, main.cu]}}\n"
    matrix += "suites: {start: {command: [a.exe]}}"
    return Project(tmp_path, matrix, {"main.cu": code}).run()


def test_cmake_builds_a_dll_that_loads_with_either_major_version(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo CXX CUDA)
            find_package(CUDAToolkit REQUIRED)
            add_library(part STATIC part.cu kernel.cu host.cpp)
            target_link_libraries(part CUDA::toolkit)
            add_library(demo SHARED demo.cu)
            target_link_libraries(demo part)
            set_target_properties(part demo PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_STANDARD 17)
            """,
        "part.cu": "__device__ float factor() { return *new float(sqrtf(2)); }",
        "kernel.cu": """
            struct Shape { __device__ virtual int count() = 0; };
            struct Square : Shape { __device__ int count() { return 4; } };
            static __constant__ int table[4];
            __device__ Shape *shape;
            __global__ void __launch_bounds__(32) idle() { shape = new Square[table[0]]; }
            void fill(int *values) { cudaMemcpyToSymbol(table, values, sizeof table); }
            """,
        "host.cpp": "#include <builtin_types.h>\n#include <cuda_d3d11_interop.h>\n#include <vector>",
        "demo.cu": KERNEL,
        "test_demo.py": TESTS,
    }
    matrix = "matrix: {os: windows, compiler: clang-cl, cuda: [12.9, 13.0]}\n"
    ran = Project(tmp_path, matrix + "build: {cuda_architectures: [80, 120-real]}", files).run()
    assert len(ran.cells) == 2
    for name, cell in ran.cells.items():
        assert ran.outcomes(name) == {"test_host": "passed", "test_kernel": "skipped"}, ran
        assert (cell["status"], cell["tools"]["CUDA compiler"][:19]) == (
            "partial",
            "clang, and not nvcc",
        )
        (binary,) = cell["binaries"]
        assert binary["sm_targets"] == ["compute_80", "sm_120", "sm_80"]
        assert "scale(float*)" in [kernel["name"] for kernel in binary["kernels"]]


def test_nvcc_links_a_program_and_takes_cls_flags_for_the_host(tmp_path):
    code = "#include <iostream>\n__global__ void idle() {}\nint main() { std::cout << 1; return localeconv()->frac_digits != 255; }"
    ran = build_with_nvcc(tmp_path, code, "-Xcompiler", "/J", "-cudart", "shared")
    assert ran.outcomes() == {"start": "passed"}, ran


def test_what_windows_lacks_fails_the_cell(tmp_path):
    ran = build_with_nvcc(tmp_path, "#include <unistd.h>\nint main() {}", "-O2")
    assert (ran.cell["status"], ran.cell["stages"][-1]["location"]) == ("failed", "main.cu:1"), ran


def test_what_only_nvcc_accepts_skips_the_cell(tmp_path):
    code = (
        "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }\nint main() {}"
    )
    ran = build_with_nvcc(tmp_path, code, "-rdc=true", "-arch=sm_75")
    assert ran.cell["status"] == "skipped", ran
    assert "clang cannot compile main.cu, which nvcc accepts" in ran.cell["reason"]


@pytest.mark.parametrize(
    ("instruction", "status"),
    [("tcgen05.fence::before_thread_sync;", "partial"), ("no.such;", "failed")],
)
def test_the_branch_for_a_target_that_clang_does_not_know_is_compiled(
    tmp_path, instruction, status
):
    code = f"""
        __global__ void kernel() {{
        #if __CUDA_ARCH__ == 1000 && __CUDA_ARCH_SPECIFIC__ && defined __CUDA_ARCH_FEAT_SM100_ALL
            asm volatile("{instruction}");
        #endif
        }}
        constexpr int targets[] = {{__CUDA_ARCH_LIST__}};
        int main() {{ return targets[0] != 750 || targets[1] != 1000; }}
        """
    targets = ["-arch=sm_75", '"-gencode=arch=compute_100a,code=sm_100a"']
    ran = build_with_nvcc(tmp_path, code, *targets)
    assert ran.cell["status"] == status, ran


def test_a_device_function_that_no_file_defines_fails_the_cell(tmp_path):
    code = (
        "__device__ int part();\n__global__ void kernel(int *to) { *to = part(); }\nint main() {}"
    )
    ran = build_with_nvcc(tmp_path, code, "-rdc=true")
    assert ran.cell["status"] == "failed", ran
    assert "Nothing that is linked defines _Z4partv" in ran.findings


def test_each_relocatable_object_needs_a_device_link(tmp_path):
    script = """
        set -e
        nvcc -dc main.cu part.cu
        nvcc main.obj part.obj
        nvcc -dlink main.obj
        nvcc -nodlink main.obj part.obj a_dlink.obj
        """
    files = {
        "build.sh": script,
        "main.cu": "__global__ void ask(int *device) { cudaGetDevice(device); }\nint main() {}",
        "part.cu": "__global__ void idle() {}",
    }
    matrix = "matrix: {os: windows, compiler: clang-cl, cuda: 12.9}\n"
    matrix += "build: {command: [sh, build.sh]}\nsuites: {start: {command: [a.exe]}}"
    ran = Project(tmp_path, matrix, files).run()
    assert "undefined symbol: __cudaRegisterLinkedBinary_" in ran.cell["reason"], ran
    assert list(tmp_path.rglob("a_dlink.obj"))
