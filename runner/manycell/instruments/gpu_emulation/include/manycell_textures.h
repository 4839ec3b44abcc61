// The functions with which a kernel reads textures, and reads and writes surfaces.
//
// runtime/textures.cpp does the work. These take the place of the toolkit's, which only nvcc knows.
#pragma once
#pragma clang system_header

// Where a texture is read. Unused coordinates are 0.
struct manycell_texture_place {
    float x, y, z;
    int layer;
    // 1, 2 or 3. It is 0 for tex1Dfetch, whose index is in `layer`, and -1 for a cube map.
    int dimensions;
};

// Write the bits of four channels. Each is a float, or else an integer of 32 bits.
extern "C" __device__ void manycell_read_texture(cudaTextureObject_t texture,
                                                 const manycell_texture_place *place,
                                                 unsigned *channels);
// Return the memory of `size` bytes of a surface, or null if they are outside and to be ignored.
extern "C" __device__ void *manycell_find_in_surface(cudaSurfaceObject_t surface, int x, int y,
                                                     int z, unsigned size, int mode);
extern "C" __device__ void manycell_lack(const char *name);

namespace manycell_textures {

// The type of the channels of `T`, which is a number or a vector such as float4.
template <class T> __device__ auto get_channel(T *value, int) -> decltype(value->x);
template <class T> __device__ T get_channel(T *, long);

static inline __device__ void convert(unsigned bits, float &channel) {
    channel = __uint_as_float(bits);
}
template <class Integer> __device__ void convert(unsigned bits, Integer &channel) {
    channel = Integer(bits);
}

template <class T> __device__ T read(cudaTextureObject_t texture, manycell_texture_place place) {
    typedef decltype(get_channel((T *)0, 0)) Channel;
    unsigned bits[4];
    manycell_read_texture(texture, &place, bits);
    T value;
    for (unsigned number = 0; number < sizeof(T) / sizeof(Channel); number++)
        convert(bits[number], reinterpret_cast<Channel *>(&value)[number]);
    return value;
}

} // namespace manycell_textures

#define MANYCELL_LIST(...) __VA_ARGS__
#define MANYCELL_TEXTURE(name, parameters, place)                                                  \
    template <class T> __device__ T name(cudaTextureObject_t texture, MANYCELL_LIST parameters) {  \
        return manycell_textures::read<T>(texture, {MANYCELL_LIST place});                         \
    }                                                                                              \
    template <class T>                                                                             \
    __device__ void name(T *value, cudaTextureObject_t texture, MANYCELL_LIST parameters) {        \
        *value = manycell_textures::read<T>(texture, {MANYCELL_LIST place});                       \
    }
MANYCELL_TEXTURE(tex1Dfetch, (int index), (0, 0, 0, index, 0))
MANYCELL_TEXTURE(tex1D, (float x), (x, 0, 0, 0, 1))
MANYCELL_TEXTURE(tex2D, (float x, float y), (x, y, 0, 0, 2))
MANYCELL_TEXTURE(tex3D, (float x, float y, float z), (x, y, z, 0, 3))
MANYCELL_TEXTURE(tex1DLayered, (float x, int layer), (x, 0, 0, layer, 1))
MANYCELL_TEXTURE(tex2DLayered, (float x, float y, int layer), (x, y, 0, layer, 2))
MANYCELL_TEXTURE(texCubemap, (float x, float y, float z), (x, y, z, 0, -1))
MANYCELL_TEXTURE(texCubemapLayered, (float x, float y, float z, int layer), (x, y, z, layer, -1))

#define MANYCELL_SURFACE(name, parameters, place)                                                  \
    template <class T>                                                                             \
    __device__ T name##read(cudaSurfaceObject_t surface, MANYCELL_LIST parameters,                 \
                            cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                 \
        void *memory = manycell_find_in_surface(surface, MANYCELL_LIST place, sizeof(T), mode);    \
        return memory ? *static_cast<T *>(memory) : T();                                           \
    }                                                                                              \
    template <class T>                                                                             \
    __device__ void name##read(T *value, cudaSurfaceObject_t surface, MANYCELL_LIST parameters,    \
                               cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {              \
        void *memory = manycell_find_in_surface(surface, MANYCELL_LIST place, sizeof(T), mode);    \
        *value = memory ? *static_cast<T *>(memory) : T();                                         \
    }                                                                                              \
    template <class T>                                                                             \
    __device__ void name##write(T value, cudaSurfaceObject_t surface, MANYCELL_LIST parameters,    \
                                cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {             \
        void *memory = manycell_find_in_surface(surface, MANYCELL_LIST place, sizeof(T), mode);    \
        if (memory)                                                                                \
            *static_cast<T *>(memory) = value;                                                     \
    }
MANYCELL_SURFACE(surf1D, (int x), (x, 0, 0))
MANYCELL_SURFACE(surf2D, (int x, int y), (x, y, 0))
MANYCELL_SURFACE(surf3D, (int x, int y, int z), (x, y, z))
MANYCELL_SURFACE(surf1DLayered, (int x, int layer), (x, 0, layer))
MANYCELL_SURFACE(surf2DLayered, (int x, int y, int layer), (x, y, layer))
MANYCELL_SURFACE(surfCubemap, (int x, int y, int face), (x, y, face))
MANYCELL_SURFACE(surfCubemapLayered, (int x, int y, int face), (x, y, face))

// These compile, and skip the test that reaches them.
#define MANYCELL_LACKING_TEXTURE(name)                                                             \
    template <class T, class... Rest> __device__ T name(cudaTextureObject_t, Rest...) {            \
        manycell_lack(#name);                                                                      \
        return T();                                                                                \
    }                                                                                              \
    template <class T, class... Rest> __device__ void name(T *, cudaTextureObject_t, Rest...) {    \
        manycell_lack(#name);                                                                      \
    }
#define MANYCELL_LACKING_MIPMAPS(name)                                                             \
    MANYCELL_LACKING_TEXTURE(name##Lod) MANYCELL_LACKING_TEXTURE(name##Grad)
MANYCELL_LACKING_MIPMAPS(tex1D) MANYCELL_LACKING_MIPMAPS(tex2D) MANYCELL_LACKING_MIPMAPS(tex3D)
MANYCELL_LACKING_MIPMAPS(tex1DLayered) MANYCELL_LACKING_MIPMAPS(tex2DLayered)
MANYCELL_LACKING_MIPMAPS(texCubemap) MANYCELL_LACKING_MIPMAPS(texCubemapLayered)
MANYCELL_LACKING_TEXTURE(tex2Dgather)
