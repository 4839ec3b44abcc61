// The runtime API's streams and events.
#include <atomic>
#include <chrono>
#include <set>

#include "api.h"
#include "tasks.h"

using namespace manycell;

struct CUstream_st {
    unsigned flags;
    int priority;
    u64 number;
};

struct CUevent_st {
    unsigned flags;
    // These are null until it is recorded. The task sets the time.
    TaskPointer task = nullptr;
    std::shared_ptr<std::chrono::steady_clock::time_point> time = nullptr;
};

namespace {

constexpr int HIGHEST_PRIORITY = -1;

template <class T> std::set<T *> &get_handles() {
    static auto &handles = *new std::set<T *>;
    return handles;
}

template <class T> cudaError_t create(T **handle, T value) {
    return call([&] {
        if (!handle)
            return cudaErrorInvalidValue;
        *handle = *get_handles<T>().insert(new T(value)).first;
        return cudaSuccess;
    });
}

template <class T> cudaError_t destroy(T *handle) {
    return call([&] {
        if (!get_handles<T>().erase(handle))
            return cudaErrorInvalidResourceHandle;
        delete handle;
        return cudaSuccess;
    });
}

cudaError_t check_event(cudaEvent_t event) {
    return get_handles<CUevent_st>().count(event) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

bool is_built_in(cudaStream_t stream) {
    return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

u64 take_stream_number() {
    static std::atomic<u64> last_number = 0;
    return ++last_number;
}

bool has_time(cudaEvent_t event) {
    return check_event(event) == cudaSuccess && event->task &&
           !(event->flags & cudaEventDisableTiming);
}

} // namespace

bool manycell::is_stream(cudaStream_t stream) {
    return is_built_in(stream) || get_handles<CUstream_st>().count(stream);
}

Stream manycell::identify_stream(cudaStream_t handle) {
    thread_local const u64 own_number = take_stream_number();
    if (is_built_in(handle))
        return {handle == cudaStreamPerThread ? own_number : 0, true};
    return {handle->number, !(handle->flags & cudaStreamNonBlocking)};
}

API cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    if (flags & ~cudaStreamNonBlocking)
        return remember(cudaErrorInvalidValue);
    return create(stream, {flags, priority < 0 ? HIGHEST_PRIORITY : 0, take_stream_number()});
}

API cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return cudaStreamCreateWithPriority(stream, flags, 0);
}

API cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return cudaStreamCreateWithFlags(stream, 0);
}
API cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }

API cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return call_in_stream(stream, [&] {
        wait_for_stream(stream);
        return cudaSuccess;
    });
}

// A query always finds the work done.
API cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
API cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

API cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return call_in_stream(stream, [&] {
        if (const cudaError_t refusal = check_event(event))
            return refusal;
        queue_task(stream, "a wait", nullptr, event->task);
        return cudaSuccess;
    });
}

API cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    return call_in_stream(stream,
                          [&] { return answer(flags, is_built_in(stream) ? 0 : stream->flags); });
}

API cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    return call_in_stream(
        stream, [&] { return answer(priority, is_built_in(stream) ? 0 : stream->priority); });
}

API cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
    return call_in_stream(stream, [&] { return answer(device, 0); });
}

API cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
    if (lowest)
        *lowest = 0;
    if (highest)
        *highest = HIGHEST_PRIORITY;
    return cudaSuccess;
}

API cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    return call_in_stream(stream, [&] { return answer(status, cudaStreamCaptureStatusNone); });
}

API cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *, size_t, unsigned) {
    return call_in_stream(stream, succeed);
}

API cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID,
                                       const cudaStreamAttrValue *) {
    return call_in_stream(stream, succeed);
}

// These two call the function themselves, since it may need a lock that another caller holds.

API cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument) {
    const cudaError_t result = cudaStreamSynchronize(stream);
    if (result == cudaSuccess)
        function(argument);
    return result;
}

API cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function,
                                      void *argument, unsigned) {
    const cudaError_t result = cudaStreamSynchronize(stream);
    if (result == cudaErrorInvalidResourceHandle)
        return result;
    function(stream, result, argument);
    return cudaSuccess;
}

API cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    if (flags & ~(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
        return remember(cudaErrorInvalidValue);
    return create(event, {flags});
}

API cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, 0); }
API cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

API cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return call_in_stream(stream, [&] {
        if (const cudaError_t refusal = check_event(event))
            return refusal;
        const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
        event->task =
            queue_task(stream, "an event", [=] { *time = std::chrono::steady_clock::now(); });
        event->time = time;
        return cudaSuccess;
    });
}

API cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
    return cudaEventRecord(event, stream);
}

API cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return call([&] {
        if (const cudaError_t refusal = check_event(event))
            return refusal;
        if (event->task)
            wait_for_task(event->task);
        return cudaSuccess;
    });
}

API cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return call([&] {
        if (!has_time(start) || !has_time(end))
            return cudaErrorInvalidResourceHandle;
        if (!end->task->has_run)
            return cudaErrorNotReady;
        if (!start->task->has_run)
            wait_for_task(start->task);
        return answer(milliseconds,
                      std::chrono::duration<float, std::milli>(*end->time - *start->time).count());
    });
}

API cudaError_t cudaEventElapsedTime_v2(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return cudaEventElapsedTime(milliseconds, start, end);
}
