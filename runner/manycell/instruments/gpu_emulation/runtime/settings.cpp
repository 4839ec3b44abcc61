#include "settings.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include <map>

namespace manycell {
namespace {

std::string find_own_folder() {
    Dl_info own;
    dladdr(reinterpret_cast<void *>(find_own_folder), &own);
    const std::string library = own.dli_fname;
    return library.substr(0, library.rfind('/') + 1);
}

Settings read_settings() {
    Settings settings;
    FILE *file = fopen(find_own_file("settings").c_str(), "re");
    if (!file)
        return settings;
    const std::map<std::string, bool *> switches = {
        {"reverses_order", &settings.reverses_order},
        {"runs_late", &settings.runs_late},
        {"finds_overruns", &settings.finds_overruns},
        {"finds_races", &settings.finds_races},
        {"finds_unset", &settings.finds_unset},
        {"finds_missing_waits", &settings.finds_missing_waits},
    };
    char word[32];
    u32 value;
    while (fscanf(file, "%31s %u", word, &value) == 2) {
        const std::string name = word;
        if (name == "cores")
            settings.cores = value;
        else if (name == "fill")
            settings.fill = u8(value);
        else
            *switches.at(name) = value;
    }
    fclose(file);
    return settings;
}

} // namespace

const Settings &get_settings() {
    static const Settings settings = read_settings();
    return settings;
}

std::string find_own_file(const char *name) {
    // Like all of the runtime's state, it is never destroyed: a static destructor may call CUDA.
    static const std::string &folder = *new std::string(find_own_folder());
    return folder + name;
}

} // namespace manycell
