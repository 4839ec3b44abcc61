// Each source file has two halves. A constructor in the device half registers its `Unit`. One that
// clang has put into the host half then gives the unit's name as the "fat binary", and the host's
// address for each name in it.
#include "units.h"

#include <cxxabi.h>
#include <string.h>

#include <map>

#include "api.h"
#include "memory.h"
#include "tasks.h"

namespace manycell {
namespace {

constexpr u64 OLDEST_ARCHITECTURE = 75;

struct FatBinaryWrapper {
    int magic, version;
    const char *content;
};

// What the host half has as its handle.
struct LoadedUnit {
    const Unit *unit;
    std::vector<const void *> host_addresses;
};

struct Registry {
    std::map<std::string, const Unit *> latest_units;
    std::map<const void *, LoadedKernel> kernels;
    std::map<const void *, const Variable *> variables;
    std::map<const void *, const Variable *> shared_variables;
    u64 architecture = OLDEST_ARCHITECTURE;
};

Registry &get_registry() {
    static Registry &registry = *new Registry;
    return registry;
}

template <class Entry>
const Entry *find_by_name(const Entry *entries, u64 count, const char *name) {
    for (u64 index = 0; index < count; index++)
        if (strcmp(entries[index].name, name) == 0)
            return &entries[index];
    return nullptr;
}

LoadedKernel load_kernel(const Unit *unit, const char *name) {
    const Kernel *kernel = unit ? find_by_name(unit->kernels, unit->kernel_count, name) : nullptr;
    if (!kernel)
        return {};
    u64 shared_size = 0;
    for (u64 index = 0; index < kernel->shared_variable_count; index++)
        shared_size += unit->variables[kernel->shared_variables[index]].size;
    return {unit, kernel, shared_size,
            USUAL_SHARED_LIMIT - std::min(shared_size, USUAL_SHARED_LIMIT)};
}

// Make the host's copy of a __managed__ variable the one that kernels use too.
void share_with_host(const Variable &variable, char *host_address) {
    memcpy(host_address, variable.address, variable.size);
    const Region region = {host_address, variable.size, MemoryKind::MANAGED, &variable};
    add_outside_region(variable.address, region);
    add_outside_region(host_address, region);
}

} // namespace

void manycell_register_unit(const Unit *unit) {
    const std::lock_guard lock(get_api_mutex());
    Registry &registry = get_registry();
    registry.latest_units[unit->name] = unit;
    registry.architecture = std::max(registry.architecture, unit->architecture);
    for (u64 index = 0; index < unit->variable_count; index++) {
        const Variable &variable = unit->variables[index];
        if (variable.space == Space::SHARED)
            registry.shared_variables[variable.address] = &variable;
        else
            add_outside_region(variable.address,
                               {variable.address, variable.size, MemoryKind::DEVICE, &variable});
    }
}

LoadedKernel *find_kernel(const void *host_address) {
    auto &kernels = get_registry().kernels;
    const auto found = kernels.find(host_address);
    if (found == kernels.end())
        return nullptr;
    if (!found->second.kernel)
        manycell_lack("the source of a kernel that nvcc itself has compiled");
    return &found->second;
}

const Variable *find_variable(const void *host_address) {
    const auto &variables = get_registry().variables;
    const auto found = variables.find(host_address);
    if (found == variables.end())
        return nullptr;
    if (!found->second)
        manycell_lack("the source of a variable that nvcc itself has compiled");
    return found->second;
}

const Variable *find_shared_variable(const void *address) {
    const auto &variables = get_registry().shared_variables;
    const auto after = variables.upper_bound(address);
    return after == variables.begin() ? nullptr : std::prev(after)->second;
}

u64 get_architecture() { return get_registry().architecture; }

std::string name_variable(const Variable &variable) {
    if (strncmp(variable.name, "_Z", 2) != 0)
        return variable.name;
    char *demangled = abi::__cxa_demangle(variable.name, nullptr, nullptr, nullptr);
    const std::string name = demangled ? demangled : variable.name;
    free(demangled);
    return name.substr(name.rfind(':') + 1);
}

} // namespace manycell

using namespace manycell;

API void **__cudaRegisterFatBinary(const FatBinaryWrapper *wrapper) {
    const std::lock_guard lock(get_api_mutex());
    const auto &units = get_registry().latest_units;
    const auto found = units.find(wrapper->content);
    return reinterpret_cast<void **>(
        new LoadedUnit{found == units.end() ? nullptr : found->second, {}});
}

API void __cudaRegisterFatBinaryEnd(void **) {}

API void __cudaRegisterFunction(LoadedUnit *loaded, const void *host_address, const char *name) {
    const std::lock_guard lock(get_api_mutex());
    get_registry().kernels.insert({host_address, load_kernel(loaded->unit, name)});
    loaded->host_addresses.push_back(host_address);
}

API void __cudaRegisterVar(LoadedUnit *loaded, char *host_address, const char *name) {
    const std::lock_guard lock(get_api_mutex());
    const Unit *unit = loaded->unit;
    const Variable *variable =
        unit ? find_by_name(unit->variables, unit->variable_count, name) : nullptr;
    get_registry().variables[host_address] = variable;
    loaded->host_addresses.push_back(host_address);
    if (variable && variable->space == Space::MANAGED)
        share_with_host(*variable, host_address);
}

API void __cudaUnregisterFatBinary(LoadedUnit *loaded) {
    const std::lock_guard lock(get_api_mutex());
    // The kernels' code may be about to go.
    finish_tasks();
    Registry &registry = get_registry();
    for (const void *address : loaded->host_addresses) {
        registry.kernels.erase(address);
        registry.variables.erase(address);
        remove_outside_region(address);
    }
    for (u64 index = 0; loaded->unit && index < loaded->unit->variable_count; index++) {
        registry.shared_variables.erase(loaded->unit->variables[index].address);
        remove_outside_region(loaded->unit->variables[index].address);
    }
    delete loaded;
}
