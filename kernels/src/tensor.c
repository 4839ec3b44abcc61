#include <stdlib.h>
#include <string.h>

#include "kern.h"

struct kern_tensor {
    uint32_t rank;
    uint64_t shape[KERN_MAX_RANK];
    size_t count;
    float data[];
};

/* Returns 0 if the elements could not all be addressed. */
static int count_elements(uint32_t rank, const uint64_t *shape, size_t *count) {
    const uint64_t most = (SIZE_MAX - sizeof(kern_tensor)) / sizeof(float);
    uint64_t product = 1;
    for (uint32_t axis = 0; axis < rank; axis++)
        if (shape[axis] == 0)
            product = 0;
    for (uint32_t axis = 0; product && axis < rank; axis++) {
        if (shape[axis] > most / product)
            return 0;
        product *= shape[axis];
    }
    *count = (size_t)product;
    return 1;
}

kern_tensor *kern_tensor_new(uint32_t rank, const uint64_t *shape) {
    size_t count;
    if (rank > KERN_MAX_RANK || !count_elements(rank, shape, &count))
        return NULL;
    kern_tensor *tensor = calloc(1, sizeof *tensor + count * sizeof(float));
    if (tensor) {
        tensor->rank = rank;
        tensor->count = count;
        for (uint32_t axis = 0; axis < rank; axis++)
            tensor->shape[axis] = shape[axis];
    }
    return tensor;
}

void kern_tensor_free(kern_tensor *tensor) { free(tensor); }

uint32_t kern_tensor_rank(const kern_tensor *tensor) { return tensor->rank; }

uint64_t kern_tensor_extent(const kern_tensor *tensor, uint32_t axis) {
    return axis < tensor->rank ? tensor->shape[axis] : 0;
}

size_t kern_tensor_count(const kern_tensor *tensor) { return tensor->count; }

float *kern_tensor_data(kern_tensor *tensor) { return tensor->data; }

/* Byte by byte, so that neither the byte order nor the alignment of this machine matters. */
static unsigned char *put(unsigned char *out, uint64_t value, int bytes) {
    for (int i = 0; i < bytes; i++)
        *out++ = (unsigned char)(value >> 8 * i);
    return out;
}

static uint64_t get(const unsigned char *in, int bytes) {
    uint64_t value = 0;
    while (bytes--)
        value = value << 8 | in[bytes];
    return value;
}

static size_t header_size(uint32_t rank) { return 8 + 8 * (size_t)rank; }

size_t kern_tensor_save(const kern_tensor *tensor, unsigned char *out, size_t room) {
    size_t size = header_size(tensor->rank) + 4 * tensor->count;
    if (size > room)
        return size;
    memcpy(out, "KTN1", 4);
    out = put(out + 4, tensor->rank, 4);
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        out = put(out, tensor->shape[axis], 8);
    for (size_t i = 0; i < tensor->count; i++) {
        uint32_t bits;
        memcpy(&bits, &tensor->data[i], 4);
        out = put(out, bits, 4);
    }
    return size;
}

kern_tensor *kern_tensor_load(const unsigned char *in, size_t size) {
    uint64_t shape[KERN_MAX_RANK] = {0};
    size_t count;
    if (size < 8 || memcmp(in, "KTN1", 4))
        return NULL;
    uint32_t rank = (uint32_t)get(in + 4, 4);
    if (rank > KERN_MAX_RANK || size < header_size(rank))
        return NULL;
    for (uint32_t axis = 0; axis < rank; axis++)
        shape[axis] = get(in + header_size(axis), 8);
    if (!count_elements(rank, shape, &count) || size - header_size(rank) != 4 * count)
        return NULL;
    kern_tensor *tensor = kern_tensor_new(rank, shape);
    for (size_t i = 0; tensor && i < count; i++) {
        uint32_t bits = (uint32_t)get(in + header_size(rank) + 4 * i, 4);
        memcpy(&tensor->data[i], &bits, 4);
    }
    return tensor;
}
