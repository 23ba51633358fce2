#include "tests/support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <regex.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static Arena shared_arena;
static char *scratch_folder;
static pid_t scratch_owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

__attribute__((destructor)) static void clean_up(void) {
    if (scratch_folder && scratch_owner == getpid())
        nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(scratch_folder);
    arena_free(&shared_arena);
}

Arena *test_arena(void) { return &shared_arena; }

void test_abort(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    vfprintf(stderr, pattern, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _fail(__FILE__, __LINE__);
    abort();
}

bool text_matches(const char *text, const char *regex) {
    Text posix = test_text();
    for (const char *at = regex; *at; at++) {
        if (at[0] == '\\' && at[1] == 'd')
            text_format(&posix, "[0-9]");
        else
            text_format(&posix, "%.*s", at[0] == '\\' ? 2 : 1, at);
        at += at[0] == '\\' && at[1];
    }
    regex_t compiled;
    if (regcomp(&compiled, text_string(&posix), REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        test_abort("bad regular expression: %s", regex);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

void assert_matches(const char *text, const char *regex) {
    if (!text_matches(text, regex))
        test_abort("nothing matches /%s/ in:\n%s", regex, text);
}

const char *scratch_path(const char *name) {
    if (!scratch_folder) {
        const char *parent = getenv("TMPDIR");
        char *folder = test_format("%s/gcnrewrite-test-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(folder))
            test_abort("%s: %s", folder, strerror(errno));
        scratch_folder = strdup(folder);
        scratch_owner = getpid();
    }
    return test_format("%s/%s", scratch_folder, name);
}

Bytes read_bytes(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (!file)
        test_abort("%s: %s", path, strerror(errno));
    Bytes bytes = {NEW_RAW(test_arena(), uint8_t, (size_t)status.st_size + 1), (size_t)status.st_size};
    size_t count = fread(bytes.data, 1, bytes.size, file);
    fclose(file);
    if (count != bytes.size)
        test_abort("%s: cannot read it all", path);
    bytes.data[bytes.size] = 0;
    return bytes;
}

void write_bytes(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file)
        test_abort("%s: %s", path, strerror(errno));
    size_t count = fwrite(data, 1, size, file);
    if (fclose(file) != 0 || count != size)
        test_abort("%s: cannot write it all", path);
}

RunResult run_program(const char *const *arguments) {
    const char *out = scratch_path("stdout"), *err = scratch_path("stderr");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int failure = posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status;
    if (failure || waitpid(child, &status, 0) < 0)
        test_abort("%s: %s", arguments[0], strerror(failure ? failure : errno));
    return (RunResult){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                       (const char *)read_bytes(out).data, (const char *)read_bytes(err).data};
}

const char *run_checked(const char *const *arguments) {
    RunResult output = run_program(arguments);
    if (output.status != 0)
        test_abort("%s exited with %d:\n%.4000s", arguments[0], output.status, output.err);
    return output.out;
}
