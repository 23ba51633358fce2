#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, COPY_BYTES = 1 << 16, MAX_STREAM_BYTES = 1 << 30 };

static bool fail_with_errno(Error *error, const char *path, const char *action) {
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    return fail_for_file(error, path, "cannot %s: %s", action, cause);
}

// A pipe, such as the shell's <(...), cannot be mapped.
static bool read_stream(Input *input, int descriptor, const char *path, Error *error) {
    uint8_t *bytes = NULL;
    for (size_t capacity = 0;;) {
        if (input->size == MAX_STREAM_BYTES)
            return fail_for_file(error, path, "past the limit of 1 GiB for a pipe");
        if (input->size == capacity) {
            capacity = capacity ? 2 * capacity : COPY_BYTES;
            if (!(bytes = realloc((void *)input->bytes, capacity)))
                return fail_with_errno(error, path, "read");
            input->bytes = bytes;
        }
        ssize_t count = read(descriptor, bytes + input->size, capacity - input->size);
        if (count == 0)
            return true;
        if (count < 0 && errno != EINTR)
            return fail_with_errno(error, path, "read");
        input->size += count > 0 ? (size_t)count : 0;
    }
}

static bool read_input(Input *input, int descriptor, const char *path, Error *error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_with_errno(error, path, "read");
    if (S_ISFIFO(status.st_mode))
        return read_stream(input, descriptor, path, error);
    if (!S_ISREG(status.st_mode))
        return fail_for_file(error, path, "is %s, not a file", S_ISDIR(status.st_mode) ? "a directory" : "a device");
    // Output belongs to whoever writes it, so another's set-ID bits would give away the writer's rights.
    input->permissions = status.st_mode & (ACCESSPERMS | (status.st_uid == geteuid() ? S_ISUID : 0U) |
                                           (status.st_gid == getegid() ? S_ISGID : 0U));
    if (status.st_size == 0)
        return true;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return fail_with_errno(error, path, "map");
    input->bytes = bytes;
    input->size = (size_t)status.st_size;
    input->is_mapped = true;
    return true;
}

bool input_open(Input *input, const char *path, Error *error) {
    *input = (Input){.permissions = DEFAULT_PERMISSIONS};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return fail_with_errno(error, path, "open");
    bool succeeded = read_input(input, descriptor, path, error);
    (void)close(descriptor);
    if (!succeeded)
        input_close(input);
    return succeeded;
}

void input_close(Input *input) {
    if (input->is_mapped)
        (void)munmap((void *)input->bytes, input->size);
    else
        free((void *)input->bytes);
    *input = (Input){0};
}

void input_evict(const Input *input, size_t offset, size_t size) {
    size_t into_page = offset % (size_t)sysconf(_SC_PAGESIZE);
    if (input->is_mapped)
        (void)madvise((void *)(input->bytes + offset - into_page), size + into_page, MADV_DONTNEED);
}

// The bytes gather in a file with no name, which vanishes however the process ends.
struct Output {
    int descriptor;
    int folder;       // -1 for memory and for a stream
    bool is_linkable; // the file is in `folder`, and only lacks a name
    bool is_stream;   // `path` is a device, a pipe or a nameless file, which is written to and not replaced
    unsigned permissions;
    const char *name;      // in `target`
    char path[PATH_MAX];   // as it was given
    char target[PATH_MAX]; // with links followed
};

static Output *new_output(const char *path, Error *error) {
    if (strlen(path) >= PATH_MAX) {
        error_set(error, "%.100s...: the path is too long", path);
        return NULL;
    }
    Output *output = calloc(1, sizeof *output);
    if (!output) {
        error_set(error, "out of memory");
        return NULL;
    }
    output->descriptor = output->folder = -1;
    memcpy(output->path, path, strlen(path) + 1);
    memcpy(output->target, path, strlen(path) + 1);
    return output;
}

// Unlike realpath, this also follows a link to a file that does not exist yet.
static bool follow_links(char *path) {
    for (int count = 0; count < MAX_LINKS; count++) {
        char link[PATH_MAX];
        ssize_t length = readlink(path, link, sizeof link);
        if (length < 0)
            return true;
        const char *slash = strrchr(path, '/');
        size_t kept = link[0] == '/' || !slash ? 0 : (size_t)(slash + 1 - path);
        if (kept + (size_t)length >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        memcpy(path + kept, link, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    errno = ELOOP;
    return false;
}

static bool gather_in_memory(Output *output) {
    output->descriptor = memfd_create("output", MFD_CLOEXEC);
    return output->descriptor >= 0;
}

// Runs `action` with a fresh name in the output's folder, and removes what is left under that name. Signals wait
// meanwhile, so that none can leave it behind.
static bool with_temporary_name(Output *output, bool (*action)(Output *output, const char *name)) {
    unsigned long long random = 0;
    if (getrandom(&random, sizeof random, 0) < 0)
        return false;
    char name[40];
    (void)snprintf(name, sizeof name, ".gcnrewrite-%016llx", random);
    sigset_t all;
    sigset_t before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_BLOCK, &all, &before);
    bool succeeded = action(output, name);
    int cause = errno;
    (void)unlinkat(output->folder, name, 0);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return succeeded;
}

static bool gather_in_file(Output *output, const char *name) {
    output->descriptor = openat(output->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return output->descriptor >= 0;
}

static bool open_in_folder(Output *output) {
    char *slash = strrchr(output->target, '/');
    output->name = slash ? slash + 1 : output->target;
    if (!*output->name) {
        errno = ENOENT;
        return false;
    }
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(output->name - output->target), output->target);
    output->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (output->folder < 0)
        return false;
    output->descriptor = openat(output->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    output->is_linkable = output->descriptor >= 0;
    // Network and overlay file systems may lack O_TMPFILE. A file that has lost its name is copied at the end.
    return output->is_linkable || (errno == EOPNOTSUPP && with_temporary_name(output, gather_in_file));
}

static bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool leads_to(const char *path, const struct stat *file) {
    struct stat status;
    return stat(path, &status) == 0 && is_same_inode(&status, file);
}

static bool open_output(Output *output, bool follows_links) {
    if (!follows_links)
        return open_in_folder(output);
    if (!follow_links(output->target))
        return false;
    // Through /dev/fd, a path can reach a file that has no name to replace: a deleted one, or one in memory.
    struct stat status;
    if (stat(output->path, &status) != 0 || (S_ISREG(status.st_mode) && leads_to(output->target, &status)))
        return open_in_folder(output);
    errno = EISDIR;
    output->is_stream = true;
    return !S_ISDIR(status.st_mode) && gather_in_memory(output);
}

static Output *start_output(const char *path, unsigned permissions, bool follows_links, Error *error) {
    Output *output = new_output(path, error);
    if (!output)
        return NULL;
    output->permissions = permissions;
    if (open_output(output, follows_links))
        return output;
    (void)fail_with_errno(error, path, "create");
    output_discard(output);
    return NULL;
}

Output *output_to_file(const char *path, unsigned permissions, Error *error) {
    return start_output(path, permissions, true, error);
}

Output *output_over_link(const char *path, Error *error) {
    return start_output(path, DEFAULT_PERMISSIONS, false, error);
}

Output *output_to_memory(Error *error) {
    Output *output = new_output("memory", error);
    if (!output || gather_in_memory(output))
        return output;
    (void)fail_with_errno(error, output->path, "create");
    output_discard(output);
    return NULL;
}

bool outputs_collide(const Output *a, const Output *b) {
    struct stat first;
    struct stat second;
    return a->folder >= 0 && b->folder >= 0 && strcmp(a->name, b->name) == 0 && fstat(a->folder, &first) == 0 &&
           fstat(b->folder, &second) == 0 && is_same_inode(&first, &second);
}

bool is_same_file(const char *path, const char *other) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISCHR(status.st_mode) && leads_to(other, &status);
}

// `offset` is negative for the descriptor's own position.
static bool write_all(int descriptor, off_t offset, const uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = offset < 0 ? write(descriptor, bytes + done, size - done)
                                   : pwrite(descriptor, bytes + done, size - done, offset + (off_t)done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool output_write(Output *output, uint64_t offset, const void *bytes, size_t size, Error *error) {
    // Past this limit the kernel would kill the process instead of failing the write.
    struct rlimit limit;
    bool is_allowed = getrlimit(RLIMIT_FSIZE, &limit) != 0 || offset + size <= limit.rlim_cur;
    errno = EFBIG;
    return (is_allowed && write_all(output->descriptor, (off_t)offset, bytes, size)) ||
           fail_with_errno(error, output->path, "write");
}

// Closes `to`.
static bool copy_out(const Output *output, int to) {
    uint8_t buffer[COPY_BYTES];
    ssize_t count = 0;
    for (off_t offset = 0; (count = pread(output->descriptor, buffer, sizeof buffer, offset)) > 0; offset += count)
        if (!write_all(to, -1, buffer, (size_t)count))
            break;
    int cause = errno;
    bool is_closed = close(to) == 0;
    if (count != 0)
        errno = cause;
    return count == 0 && is_closed;
}

static bool set_permissions(const Output *output, int descriptor) {
    return output->permissions == DEFAULT_PERMISSIONS || fchmod(descriptor, output->permissions) == 0;
}

static bool give_name(const Output *output, const char *name) {
    char self[40];
    (void)snprintf(self, sizeof self, "/proc/self/fd/%d", output->descriptor);
    if (output->is_linkable && set_permissions(output, output->descriptor) &&
        linkat(AT_FDCWD, self, output->folder, name, AT_SYMLINK_FOLLOW) == 0)
        return true;
    int copy = openat(output->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (copy < 0)
        return false;
    // Some file systems have no permissions to set.
    (void)set_permissions(output, copy);
    return copy_out(output, copy);
}

static bool replace_file(Output *output, const char *name) {
    return give_name(output, name) && renameat(output->folder, name, output->folder, output->name) == 0;
}

static bool send_to_stream(const Output *output) {
    int stream = open(output->path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
    return stream >= 0 && copy_out(output, stream);
}

bool output_commit(Output *output, Error *error) {
    bool succeeded = (output->is_stream ? send_to_stream(output) : with_temporary_name(output, replace_file)) ||
                     fail_with_errno(error, output->path, "write");
    output_discard(output);
    return succeeded;
}

uint8_t *output_take(Output *output, size_t *size) {
    off_t end = lseek(output->descriptor, 0, SEEK_END);
    *size = end > 0 ? (size_t)end : 0;
    uint8_t *bytes = malloc(*size + 1);
    for (size_t done = 0; bytes && done < *size;) {
        ssize_t count = pread(output->descriptor, bytes + done, *size - done, (off_t)done);
        if (count <= 0) {
            free(bytes);
            bytes = NULL;
        }
        done += (size_t)count;
    }
    output_discard(output);
    return bytes;
}

void output_discard(Output *output) {
    if (output && output->descriptor >= 0)
        (void)close(output->descriptor);
    if (output && output->folder >= 0)
        (void)close(output->folder);
    free(output);
}

bool output_finish(Output *output, const void *bytes, size_t size, Error *error) {
    if (output && output_write(output, 0, bytes, size, error))
        return output_commit(output, error);
    output_discard(output);
    return false;
}

bool folder_make(const char *path, Error *error) {
    char part[PATH_MAX];
    size_t end = 0;
    do {
        end += strspn(path + end, "/");
        end += strcspn(path + end, "/");
        (void)snprintf(part, sizeof part, "%.*s", (int)end, path);
        if (mkdir(part, 0777) != 0 && errno != EEXIST)
            return fail_with_errno(error, path, "create");
    } while (path[end]);
    return true;
}
