// Texture and surface objects. include/manycell_textures.h has the functions that kernels call.
#include <math.h>
#include <string.h>

#include <algorithm>
#include <array>
#include <set>

#include "arrays.h"
#include "block.h"
#include "tasks.h"

using namespace manycell;

namespace {

// A GPU keeps the weights of linear filtering with 8 bits after the point.
constexpr float WEIGHT_STEPS = 256;
constexpr int CUBE_FACES = 6;
constexpr int OUTSIDE = -1;

// This is `manycell_texture_place`.
struct TexturePlace {
    float coordinates[3];
    int layer;
    int dimensions;
};
constexpr int BY_INDEX = 0, CUBE_MAP = -1;

struct Texture {
    char *data;
    cudaChannelFormatDesc format;
    // In elements. The last is also the number of layers.
    s64 size[3];
    u64 pitch;
    cudaTextureDesc rules;

    bool gives_floats() const {
        return format.f == cudaChannelFormatKindFloat ||
               rules.readMode == cudaReadModeNormalizedFloat;
    }
};

// A double holds any channel exactly.
using Texel = std::array<double, 4>;

std::set<u64> &get_handles() {
    static auto &handles = *new std::set<u64>;
    return handles;
}

const Texture &get_texture(u64 handle) {
    if (!get_handles().count(handle))
        running_block->fail(cudaErrorIllegalAddress, "host-pointer",
                            running_block->describe_thread() +
                                " uses a texture or surface that does not exist");
    return *reinterpret_cast<Texture *>(handle);
}

cudaError_t create(unsigned long long *handle, const cudaResourceDesc *resource,
                   const cudaTextureDesc &rules) {
    if (!handle || !resource)
        return cudaErrorInvalidValue;
    Texture texture;
    if (resource->resType == cudaResourceTypeArray && is_array(resource->res.array.array)) {
        const cudaArray &array = *resource->res.array.array;
        const cudaExtent extent = array.extent;
        texture = {
            array.data,
            array.format,
            {s64(extent.width), std::max<s64>(extent.height, 1), std::max<s64>(extent.depth, 1)},
            extent.width * measure_element(array.format),
            rules};
    } else if (resource->resType == cudaResourceTypeLinear &&
               measure_element(resource->res.linear.desc)) {
        const auto &memory = resource->res.linear;
        texture = {static_cast<char *>(memory.devPtr),
                   memory.desc,
                   {s64(memory.sizeInBytes / measure_element(memory.desc)), 1, 1},
                   0,
                   rules};
    } else if (resource->resType == cudaResourceTypePitch2D) {
        const auto &memory = resource->res.pitch2D;
        texture = {static_cast<char *>(memory.devPtr),
                   memory.desc,
                   {s64(memory.width), s64(memory.height), 1},
                   memory.pitchInBytes,
                   rules};
    } else {
        return cudaErrorInvalidValue;
    }
    if (texture.format.f > cudaChannelFormatKindFloat || rules.sRGB)
        manycell_lack("compressed, normalised and sRGB formats of textures");
    if (rules.filterMode == cudaFilterModeLinear && !texture.gives_floats())
        return cudaErrorInvalidFilterSetting;
    *handle = *get_handles().insert(u64(new Texture(texture))).first;
    return cudaSuccess;
}

cudaError_t destroy(u64 handle) {
    // A kernel may still need it.
    finish_tasks();
    if (handle && !get_handles().erase(handle))
        return cudaErrorInvalidValue;
    delete reinterpret_cast<Texture *>(handle);
    return cudaSuccess;
}

double decode_half(u32 bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double value = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        value = fraction ? NAN : INFINITY;
    return bits >> 15 ? -value : value;
}

double decode_channel(const Texture &texture, const char *bytes) {
    const int width = texture.format.x;
    u32 bits = 0;
    memcpy(&bits, bytes, width / 8);
    if (texture.format.f == cudaChannelFormatKindFloat) {
        float whole;
        memcpy(&whole, &bits, sizeof whole);
        return width == 16 ? decode_half(bits) : whole;
    }
    const bool is_signed = texture.format.f == cudaChannelFormatKindSigned;
    const double value = is_signed ? double(s32(bits << (32 - width)) >> (32 - width)) : bits;
    return texture.gives_floats() ? std::max(value / (ldexp(1, width - is_signed) - 1), -1.0)
                                  : value;
}

Texel read_element(const Texture &texture, const s64 (&at)[3]) {
    Texel texel = {};
    if (std::count(at, at + 3, OUTSIDE)) {
        std::copy_n(texture.rules.borderColor, texture.gives_floats() ? 4 : 0, texel.begin());
        return texel;
    }
    const u64 size = measure_element(texture.format);
    char *element = texture.data + (at[2] * texture.size[1] + at[1]) * texture.pitch + at[0] * size;
    const char *bytes =
        static_cast<char *>(manycell_check_access(element, size, READS, 1, nullptr));
    const u64 channel_size = texture.format.x / 8;
    for (u64 channel = 0; channel < size / channel_size; channel++)
        texel[channel] = decode_channel(texture, bytes + channel * channel_size);
    return texel;
}

// Return the element that stands in for one beyond an edge.
s64 apply_address_mode(const Texture &texture, int axis, s64 index) {
    const s64 size = texture.size[axis];
    const cudaTextureAddressMode mode = texture.rules.addressMode[axis];
    if (mode == cudaAddressModeBorder)
        return index < 0 || index >= size ? OUTSIDE : index;
    if (mode == cudaAddressModeClamp || !texture.rules.normalizedCoords)
        return std::clamp<s64>(index, 0, size - 1);
    const s64 period = mode == cudaAddressModeMirror ? 2 * size : size;
    const s64 wrapped = (index % period + period) % period;
    return wrapped < size ? wrapped : period - 1 - wrapped;
}

Texel sample(const Texture &texture, const TexturePlace &place) {
    const bool is_linear = texture.rules.filterMode == cudaFilterModeLinear;
    s64 first[3] = {};
    float weights[3] = {};
    for (int axis = 0; axis < place.dimensions; axis++) {
        float position =
            place.coordinates[axis] * (texture.rules.normalizedCoords ? texture.size[axis] : 1);
        position = fmaxf(fminf(position - (is_linear ? 0.5f : 0), 1e15f), -1e15f);
        first[axis] = s64(floorf(position));
        weights[axis] =
            is_linear ? roundf((position - floorf(position)) * WEIGHT_STEPS) / WEIGHT_STEPS : 0;
    }
    Texel sum = {};
    for (int corner = 0; corner < 1 << place.dimensions; corner++) {
        s64 at[3] = {0, 0, std::clamp<s64>(place.layer, 0, texture.size[2] - 1)};
        double weight = 1;
        for (int axis = 0; axis < place.dimensions; axis++) {
            const bool is_next = corner >> axis & 1;
            at[axis] = apply_address_mode(texture, axis, first[axis] + is_next);
            weight *= is_next ? weights[axis] : 1 - weights[axis];
        }
        if (weight == 1)
            return read_element(texture, at);
        const Texel texel = weight ? read_element(texture, at) : Texel{};
        for (int channel = 0; channel < 4; channel++)
            sum[channel] += weight * texel[channel];
    }
    return sum;
}

// The largest coordinate chooses the face, as the programming guide's table has it.
Texel sample_cube(Texture texture, const TexturePlace &place) {
    const auto [x, y, z] = place.coordinates;
    const float largest = std::max({fabsf(x), fabsf(y), fabsf(z)});
    int face = z >= 0 ? 4 : 5;
    float across = z >= 0 ? x : -x, down = -y;
    if (fabsf(x) == largest) {
        face = x >= 0 ? 0 : 1;
        across = x >= 0 ? -z : z;
    } else if (fabsf(y) == largest) {
        face = y >= 0 ? 2 : 3;
        across = x;
        down = y >= 0 ? z : -z;
    }
    texture.rules.normalizedCoords = true;
    texture.rules.addressMode[0] = texture.rules.addressMode[1] = cudaAddressModeClamp;
    return sample(texture, {{(across / largest + 1) / 2, (down / largest + 1) / 2},
                            place.layer * CUBE_FACES + face,
                            2});
}

} // namespace

API void manycell_read_texture(u64 handle, const TexturePlace *place, u32 *channels) {
    const Texture &texture = get_texture(handle);
    Texel texel = {};
    if (place->dimensions == CUBE_MAP)
        texel = sample_cube(texture, *place);
    else if (place->dimensions != BY_INDEX)
        texel = sample(texture, *place);
    else if (place->layer >= 0 && place->layer < texture.size[0])
        texel = read_element(texture, {place->layer, 0, 0});
    for (int channel = 0; channel < 4; channel++) {
        const float as_float = float(texel[channel]);
        if (texture.gives_floats())
            memcpy(&channels[channel], &as_float, sizeof as_float);
        else
            channels[channel] = u32(s64(texel[channel]));
    }
}

API void *manycell_find_in_surface(u64 handle, int x, int y, int z, u32 size, int mode) {
    const Texture &surface = get_texture(handle);
    // Here x counts bytes.
    const s64 wanted[3] = {x, y, z};
    const s64 last[3] = {s64(surface.pitch - size), surface.size[1] - 1, surface.size[2] - 1};
    s64 at[3];
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = std::max<s64>(std::min(wanted[axis], last[axis]), 0);
        if (at[axis] == wanted[axis] || mode == cudaBoundaryModeClamp)
            continue;
        if (mode == cudaBoundaryModeZero)
            return nullptr;
        running_block->fail(cudaErrorIllegalAddress, "overrun",
                            format("overrun: %s uses (%d,%d,%d) of a surface",
                                   running_block->describe_thread().c_str(), x, y, z));
    }
    return surface.data + (at[2] * surface.size[1] + at[1]) * surface.pitch + at[0];
}

API cudaError_t cudaCreateTextureObject(cudaTextureObject_t *handle,
                                        const cudaResourceDesc *resource,
                                        const cudaTextureDesc *rules,
                                        const cudaResourceViewDesc *view) {
    if (view)
        manycell_lack("views of a texture's resource");
    return call([&] { return rules ? create(handle, resource, *rules) : cudaErrorInvalidValue; });
}

API cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *handle,
                                        const cudaResourceDesc *resource) {
    return call([&] { return create(handle, resource, {}); });
}

API cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle) {
    return call([&] { return destroy(handle); });
}
API cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) {
    return call([&] { return destroy(handle); });
}
