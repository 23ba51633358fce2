// Rewrites a code object in memory, as a JIT would between compiling a kernel and loading it.
//
//     cc rewrite_buffer.c $(pkg-config --cflags --libs gcnrewrite) -o rewrite_buffer
//     ./rewrite_buffer in.co out.co
#include <gcnrewrite.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// Stands for the compiler.
static void *read_file(const char *path, size_t *size) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return NULL;
    long length = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
    void *bytes = length > 0 && fseek(stream, 0, SEEK_SET) == 0 ? malloc((size_t)length) : NULL;
    *size = bytes ? fread(bytes, 1, (size_t)length, stream) : 0;
    fclose(stream);
    return bytes;
}

// Stands for hipModuleLoadData.
static bool write_file(const char *path, const void *bytes, size_t size) {
    FILE *stream = fopen(path, "wb");
    if (!stream)
        return false;
    bool is_written = fwrite(bytes, 1, size, stream) == size;
    return fclose(stream) == 0 && is_written;
}

static const GcnrReport *rewrite(const void *code, size_t size, GcnrError *error) {
    GcnrOptions options = {.size = sizeof options, .threads = 1, .detail = GCNR_FUNCTIONS};
    GcnrFile *file = gcnr_open_memory(code, size, error);
    const GcnrReport *report = file ? gcnr_rewrite(file, &options, error) : NULL;
    gcnr_close(file);
    return report;
}

int main(int count, char **arguments) {
    size_t size = 0;
    void *code = count == 3 ? read_file(arguments[1], &size) : NULL;
    if (!code) {
        fputs("usage: rewrite_buffer IN OUT, where IN is a file that can be read\n", stderr);
        return 2;
    }
    GcnrError error;
    const GcnrReport *report = rewrite(code, size, &error);
    free(code);
    if (!report) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    for (const GcnrRewritten *each = report->functions; each; each = each->next)
        printf("%s: %s, %" PRIu64 " -> %" PRIu64 " instructions\n", each->function->name,
               gcnr_outcome_name(each->outcome), each->before.instructions, each->after.instructions);
    bool is_written = write_file(arguments[2], report->output, report->output_size);
    if (!is_written)
        perror(arguments[2]);
    gcnr_free(report);
    return is_written ? 0 : 2;
}
