#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <thread>
#include <vector>

#include "checks.h"

__device__ int symbol[4];

__global__ void add_one(int *values) { atomicAdd(values + threadIdx.x, 1); }

__global__ void use_dynamic(int *out, int last) {
    extern __shared__ int dynamic[];
    dynamic[last] = 5;
    *out = dynamic[last];
}

__global__ void read_textures(cudaTextureObject_t plane, cudaTextureObject_t line,
                              cudaSurfaceObject_t surface, float *out) {
    out[0] = tex2D<float>(plane, 0.75f, 0.25f);
    out[1] = tex2D<float>(plane, 0.5f, 0.5f);
    out[2] = tex2D<float>(plane, 1.25f, 9.0f);
    out[3] = tex1Dfetch<float4>(line, 0).y;
    out[4] = tex1Dfetch<float4>(line, 1).y;
    out[5] = surf2Dread<float>(surface, 4, 1);
}

#define REFUSED(error, call) EXPECT((call) == (error) && cudaGetLastError() == (error) && !cudaGetLastError())
#define REFUSED_LAUNCH(error, ...)                                                                 \
    add_one<<<__VA_ARGS__>>>(nullptr);                                                             \
    EXPECT(cudaPeekAtLastError() == (error) && cudaGetLastError() == (error) && !cudaGetLastError())

void check_errors() {
    int *device, host[8] = {};
    cudaMalloc(&device, 16);
    REFUSED(cudaErrorInvalidValue, cudaMemcpy(device, host, 17, cudaMemcpyHostToDevice));
    REFUSED(cudaErrorInvalidValue, cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    REFUSED(cudaErrorInvalidValue, cudaMemset(host, 0, 4));
    REFUSED(cudaErrorInvalidMemcpyDirection, cudaMemcpy(device, host, 4, cudaMemcpyKind(7)));
    REFUSED(cudaErrorInvalidPitchValue, cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyDefault));
    REFUSED(cudaErrorInvalidValue, cudaFree(device + 1));
    REFUSED(cudaErrorInvalidValue, cudaFree(host));
    EXPECT(cudaFree(device) == cudaSuccess && cudaFree(nullptr) == cudaSuccess);
    REFUSED(cudaErrorInvalidValue, cudaFree(device));
    REFUSED(cudaErrorMemoryAllocation, cudaMalloc(&device, size_t(1) << 50));
    REFUSED(cudaErrorInvalidDevice, cudaSetDevice(99));
    REFUSED(cudaErrorInvalidSymbol, cudaMemcpyToSymbol(host, host, 4));
    REFUSED(cudaErrorInvalidValue, cudaMemcpyToSymbol(symbol, host, 16, 4));
    REFUSED_LAUNCH(cudaErrorInvalidConfiguration, 0, 1);
    REFUSED_LAUNCH(cudaErrorInvalidConfiguration, 1, dim3(32, 33));
    REFUSED_LAUNCH(cudaErrorInvalidConfiguration, 1, dim3(1, 1, 65));
    REFUSED_LAUNCH(cudaErrorInvalidConfiguration, dim3(1, 65536), 1);
    REFUSED_LAUNCH(cudaErrorInvalidValue, 1, 1, 49153);
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorNotReady), "cudaErrorNotReady"));
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));

    cudaEvent_t event;
    float milliseconds;
    cudaEventCreate(&event);
    REFUSED(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, event, event));
    cudaEventDestroy(event);
}

void check_memory() {
    int *pinned, *mapped, *in_symbol, back[4];
    cudaHostAlloc(&pinned, 4, cudaHostAllocMapped);
    cudaHostGetDevicePointer(&mapped, pinned, 0);
    *pinned = 1;
    add_one<<<1, 1>>>(mapped);
    THEN(*pinned == 2 && cudaFreeHost(pinned) == cudaSuccess);

    std::vector<int> own(4);
    cudaHostRegister(own.data(), 16, cudaHostRegisterDefault);
    add_one<<<1, 4>>>(own.data());
    THEN(own[3] == 1 && cudaHostUnregister(own.data()) == cudaSuccess);

    cudaGetSymbolAddress((void **)&in_symbol, symbol);
    add_one<<<3, 2>>>(in_symbol + 1);
    cudaMemcpyFromSymbol(back, symbol, 12, 4);
    THEN(back[0] == 3 && back[1] == 3 && back[2] == 0);

    char *rows, text[7] = {};
    size_t pitch;
    cudaMallocPitch(&rows, &pitch, 3, 2);
    cudaMemcpy2D(rows, pitch, "abcdef", 3, 3, 2, cudaMemcpyHostToDevice);
    cudaMemset2D(rows + 1, pitch, '-', 1, 2);
    cudaMemcpy2D(text, 3, rows, pitch, 3, 2, cudaMemcpyDeviceToHost);
    cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, rows);
    THEN(!strcmp(text, "a-cd-f") && pitch > 3 && attributes.type == cudaMemoryTypeDevice);

    // A pool takes much more than it uses.
    int *pool, last = 0;
    cudaMalloc(&pool, 1 << 30);
    cudaMemset(pool + (1 << 27), 0, 4);
    add_one<<<1, 1>>>(pool + (1 << 27));
    cudaMemcpy(&last, pool + (1 << 27), 4, cudaMemcpyDeviceToHost);
    THEN(last == 1 && cudaFree(pool) == cudaSuccess);

    int *out = make_zeros<int>(1);
    cudaFuncSetAttribute(use_dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
    use_dynamic<<<1, 1, 60000>>>(out, 14999);
    THEN(*out == 5);
}

void check_streams_in_threads() {
    int *counts = make_zeros<int>(32);
    auto work = [=] {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        for (int round = 0; round < 50; round++)
            add_one<<<2, 32, 0, stream>>>(counts);
        cudaStreamSynchronize(stream);
        cudaStreamDestroy(stream);
    };
    std::thread first(work), second(work);
    first.join();
    second.join();
    cudaLaunchHostFunc(nullptr, [](void *count) { ++*static_cast<int *>(count); }, counts);
    THEN(counts[0] == 201 && counts[31] == 200);
}

void check_textures() {
    const float values[] = {1, 2, 3, 4};
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaMallocArray(&resource.res.array.array, &format, 2, 2, cudaArraySurfaceLoadStore);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, values, 8, 8, 2, cudaMemcpyHostToDevice);
    cudaTextureDesc rules = {{cudaAddressModeWrap, cudaAddressModeClamp}, cudaFilterModeLinear};
    rules.normalizedCoords = true;
    cudaTextureObject_t plane, line;
    cudaSurfaceObject_t surface;
    cudaCreateTextureObject(&plane, &resource, &rules, nullptr);
    cudaCreateSurfaceObject(&surface, &resource);

    uchar4 *bytes = make_zeros<uchar4>(1);
    bytes->y = 255;
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {bytes, cudaCreateChannelDesc<uchar4>(), 4};
    rules = {};
    rules.readMode = cudaReadModeNormalizedFloat;
    cudaCreateTextureObject(&line, &resource, &rules, nullptr);

    float *out = make_zeros<float>(6);
    read_textures<<<1, 1>>>(plane, line, surface, out);
    THEN(out[0] == 2 && out[1] == 2.5f && out[2] == 3 && out[3] == 1 && out[4] == 0 && out[5] == 4);
}

// A test may provoke an assertion, and look for its error.
void check_assertion() {
    run_lambda<<<1, 2>>>([] __device__ { assert(threadIdx.x == 0); });
    EXPECT(cudaDeviceSynchronize() == cudaErrorAssert && cudaFree(nullptr) == cudaErrorAssert);
}

int main() {
    cudaDeviceProp device;
    EXPECT(cudaGetDeviceProperties(&device, 0) == cudaSuccess && device.warpSize == 32);
    check_errors();
    check_memory();
    check_streams_in_threads();
    check_textures();
    check_assertion();
    return failures;
}
