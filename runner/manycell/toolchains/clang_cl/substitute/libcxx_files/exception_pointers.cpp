// The functions of msvcp140.dll on which libc++ builds std::exception_ptr. Those of Wine destroy an
// exception twice if it is thrown again, as a std::future does.
#include <malloc.h>
#include <memory>
#include <string.h>
#include <windows.h>

namespace {

const DWORD cxx_exception = 0xE06D7363;

// In the compiler's tables a pointer has 32 bits. At 64 bits it counts from the start of the binary.
using Place = unsigned;

struct CatchableType {
    enum { has_virtual_base = 4 };
    unsigned properties;
    Place descriptor;
    int displacements[3];
    int size;
    Place copy_constructor;
};

struct CatchableTypes {
    int count;
    Place types[1];  // The first is the type of the thrown object itself.
};

struct ThrowInfo {
    unsigned attributes;
    Place destructor, unused, catchable_types;

    template <class T> T *find(Place place) const {
        void *start = nullptr;
#ifdef _WIN64
        RtlPcToFileHeader(const_cast<ThrowInfo *>(this), &start);
#endif
        return reinterpret_cast<T *>(reinterpret_cast<uintptr_t>(start) + place);
    }

    const CatchableType &type() const {
        return *find<CatchableType>(find<CatchableTypes>(catchable_types)->types[0]);
    }

    void copy(void *target, const void *source) const {
        using Copy = void __thiscall(void *, const void *);
        using CopyWithBases = void __thiscall(void *, const void *, int);
        if (!type().copy_constructor)
            memcpy(target, source, type().size);
        else if (type().properties & CatchableType::has_virtual_base)
            find<CopyWithBases>(type().copy_constructor)(target, source, true);
        else
            find<Copy>(type().copy_constructor)(target, source);
    }

    void destroy(void *object) const {
        if (destructor)
            find<void __thiscall(void *)>(destructor)(object);
    }
};

// A copy of a thrown object.
struct Exception {
    const ThrowInfo *info;
    std::unique_ptr<char[]> object;

    Exception(const void *thrown, const void *its_info)
        : info(static_cast<const ThrowInfo *>(its_info)), object(new char[info->type().size]) {
        info->copy(object.get(), thrown);
    }
    ~Exception() { info->destroy(object.get()); }
};

// libc++ gives an exception_ptr the room of two pointers.
using Pointer = std::shared_ptr<Exception>;

Pointer &view(const void *pointer) { return *static_cast<Pointer *>(const_cast<void *>(pointer)); }

}  // namespace

extern "C" EXCEPTION_RECORD **__current_exception();
extern "C" [[noreturn]] void __stdcall _CxxThrowException(void *thrown, const void *info);

void __ExceptionPtrCreate(void *self) { new (self) Pointer; }
void __ExceptionPtrDestroy(void *self) { view(self).~Pointer(); }
void __ExceptionPtrCopy(void *self, const void *other) { new (self) Pointer(view(other)); }
void __ExceptionPtrAssign(void *self, const void *other) { view(self) = view(other); }
bool __ExceptionPtrCompare(const void *self, const void *other) { return view(self) == view(other); }
bool __ExceptionPtrToBool(const void *self) { return view(self) != nullptr; }
void __ExceptionPtrSwap(void *self, void *other) { view(self).swap(view(other)); }

void __ExceptionPtrCopyException(void *self, const void *thrown, const void *info) {
    view(self) = std::make_shared<Exception>(thrown, info);
}

void __ExceptionPtrCurrentException(void *self) {
    const EXCEPTION_RECORD *record = *__current_exception();
    if (record && record->ExceptionCode == cxx_exception) {
        auto parameters = reinterpret_cast<void *const *>(record->ExceptionInformation);
        __ExceptionPtrCopyException(self, parameters[1], parameters[2]);
    }
}

[[noreturn]] void __ExceptionPtrRethrow(const void *self) {
    const Exception &exception = *view(self);
    // Whoever catches this copy destroys it.
    void *thrown = _alloca(exception.info->type().size);
    exception.info->copy(thrown, exception.object.get());
    _CxxThrowException(thrown, exception.info);
}
