// This replaces libc++'s source of the same name, whose `name` gives a type's decorated name where
// MSVC gives "struct Point".
#include <typeinfo>
#include <windows.h>

extern "C" {
int __std_type_info_compare(const void *data, const void *other_data);
size_t __std_type_info_hash(const void *data);
const char *__std_type_info_name(void *data, SLIST_HEADER *names);
}

static SLIST_HEADER undecorated_names;

std::type_info::~type_info() {}

int std::type_info::__compare(const type_info &other) const noexcept {
    return __std_type_info_compare(&__data, &other.__data);
}

size_t std::type_info::hash_code() const noexcept { return __std_type_info_hash(&__data); }

const char *std::type_info::name() const noexcept {
    return __std_type_info_name(&__data, &undecorated_names);
}
