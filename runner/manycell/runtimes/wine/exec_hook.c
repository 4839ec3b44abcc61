/* A library that the host's programs preload, so that they hand Windows programs to Wine.
 *
 * It does what a rule in binfmt_misc would, but before the kernel sees the file. The kernel may
 * have a rule of its own: WSL hands every file that starts with "MZ" to the real Windows.
 *
 * These macros are given:
 *   HANDLER     the script that takes a program, the name that it was called by, and its arguments
 *   PRELOAD     this library's entry in LD_PRELOAD
 *   FOLDER      the entry in LD_LIBRARY_PATH that PRELOAD needs, or "" if it is a full path
 *   UNDER_WINE  the name of a variable that is set for Wine, which must not get this library
 *
 * All memory is on the stack, because the caller may be the child of a vfork. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int (*exec_function)(const char *, char *const *, char *const *);
typedef int (*spawn_function)(pid_t *, const char *, const posix_spawn_file_actions_t *,
                              const posix_spawnattr_t *, char *const *, char *const *);

/* One call of a function that starts a program. */
struct call {
    const char *program;
    char *const *argv;
    char *const *env;
    int searches_path;
    /* Whether the environment follows a list of arguments, as in execle. */
    int lists_env;
    int spawns;
    /* The rest is only for a call that spawns. */
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static size_t count_words(char *const *words) {
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

/* Return the index of a variable, or that of the null at the end if there is none. */
static size_t find_variable(char *const *env, const char *name) {
    size_t length = strlen(name);
    size_t index = 0;
    while (env[index] && (strncmp(env[index], name, length) || env[index][length] != '='))
        index++;
    return index;
}

static int is_executable_file(const char *path) {
    char as_folder[PATH_MAX + 2];
    snprintf(as_folder, sizeof as_folder, "%s/.", path);
    return access(path, X_OK) == 0 && access(as_folder, F_OK) != 0;
}

/* Write the path of the file that a call would start, and return whether there is one. */
static int find_program(const struct call *call, char path[PATH_MAX]) {
    const char *folders = getenv("PATH");
    if (!call->searches_path || !folders || strchr(call->program, '/')) {
        snprintf(path, PATH_MAX, "%s", call->program);
        return is_executable_file(path);
    }
    for (;;) {
        int length = strcspn(folders, ":");
        /* An empty entry stands for the current folder. */
        snprintf(path, PATH_MAX, "%.*s%s/%s", length, folders, length ? "" : ".", call->program);
        if (is_executable_file(path))
            return 1;
        if (!folders[length])
            return 0;
        folders += length + 1;
    }
}

static int is_windows_program(const char *path) {
    char start[2] = "";
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return 0;
    pread(file, start, sizeof start, 0);
    close(file);
    return start[0] == 'M' && start[1] == 'Z';
}

/* Make a call with the C library's own function. */
static int pass_on(const struct call *call) {
    if (call->spawns) {
        const char *name = call->searches_path ? "posix_spawnp" : "posix_spawn";
        spawn_function spawn = (spawn_function)dlsym(RTLD_NEXT, name);
        return spawn(call->child, call->program, call->actions, call->attributes, call->argv,
                     call->env);
    }
    const char *name = call->searches_path ? "execvpe" : "execve";
    exec_function exec = (exec_function)dlsym(RTLD_NEXT, name);
    return exec(call->program, call->argv, call->env);
}

/* Make a call, with the handler in the place of a Windows program. */
static int redirect(struct call call) {
    char path[PATH_MAX];
    if (!find_program(&call, path) || !is_windows_program(path))
        return pass_on(&call);

    size_t count = count_words(call.argv);
    char *argv[count + 4];
    memset(argv, 0, sizeof argv);
    argv[0] = HANDLER;
    argv[1] = path;
    /* The handler needs a name even if the caller gives none. */
    argv[2] = path;
    memcpy(argv + 2, call.argv, count * sizeof *argv);
    call.program = HANDLER;
    call.argv = argv;
    return pass_on(&call);
}

/* Return how much room `add_entry` needs for a variable. */
static size_t measure_variable(char *const *env, const char *name, const char *entry) {
    const char *old = env[find_variable(env, name)];
    return strlen(old ? old : name) + strlen(entry) + 2;
}

/* Add an entry to a search path that lacks it. `env` needs a spare null at its end. */
static void add_entry(char **env, const char *name, const char *entry, char *room) {
    size_t index = find_variable(env, name);
    const char *value = env[index] ? strchr(env[index], '=') + 1 : "";
    if (strstr(value, entry))
        return;
    sprintf(room, "%s=%s%s%s", name, value, *value ? ":" : "", entry);
    env[index] = room;
}

/* Make a call so that the new program has this library too, even after `env -i`. */
static int start_program(struct call call) {
    size_t count = count_words(call.env);
    char *env[count + 3];
    memset(env, 0, sizeof env);
    memcpy(env, call.env, count * sizeof *env);

    char preload[measure_variable(env, "LD_PRELOAD", PRELOAD)];
    char library_path[measure_variable(env, "LD_LIBRARY_PATH", FOLDER)];
    if (!env[find_variable(env, UNDER_WINE)]) {
        add_entry(env, "LD_PRELOAD", PRELOAD, preload);
        add_entry(env, "LD_LIBRARY_PATH", FOLDER, library_path);
    }
    call.env = env;
    return redirect(call);
}

/* Make a call whose arguments are a list that ends in a null. */
static int start_with_list(struct call call, const char *first, va_list rest) {
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);

    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t index = 1; index <= count; index++)
        argv[index] = va_arg(rest, char *);
    call.argv = argv;
    if (call.lists_env)
        call.env = va_arg(rest, char *const *);
    return start_program(call);
}

/* The C library's functions call one another directly, so each needs its own replacement. */

int execve(const char *program, char *const argv[], char *const env[]) {
    struct call call = {.program = program, .argv = argv, .env = env};
    return start_program(call);
}

int execvpe(const char *program, char *const argv[], char *const env[]) {
    struct call call = {.program = program, .argv = argv, .env = env, .searches_path = 1};
    return start_program(call);
}

int execv(const char *program, char *const argv[]) {
    return execve(program, argv, environ);
}

int execvp(const char *program, char *const argv[]) {
    return execvpe(program, argv, environ);
}

int execl(const char *program, const char *first, ...) {
    struct call call = {.program = program, .env = environ};
    va_list rest;
    va_start(rest, first);
    int result = start_with_list(call, first, rest);
    va_end(rest);
    return result;
}

int execlp(const char *program, const char *first, ...) {
    struct call call = {.program = program, .env = environ, .searches_path = 1};
    va_list rest;
    va_start(rest, first);
    int result = start_with_list(call, first, rest);
    va_end(rest);
    return result;
}

int execle(const char *program, const char *first, ...) {
    struct call call = {.program = program, .lists_env = 1};
    va_list rest;
    va_start(rest, first);
    int result = start_with_list(call, first, rest);
    va_end(rest);
    return result;
}

int posix_spawn(pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const env[]) {
    struct call call = {.program = program, .argv = argv, .env = env, .spawns = 1,
                        .child = child, .actions = actions, .attributes = attributes};
    return start_program(call);
}

int posix_spawnp(pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const env[]) {
    struct call call = {.program = program, .argv = argv, .env = env, .searches_path = 1,
                        .spawns = 1, .child = child, .actions = actions, .attributes = attributes};
    return start_program(call);
}
