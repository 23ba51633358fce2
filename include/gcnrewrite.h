// libgcnrewrite: rewrites, proves and audits AMDGPU machine code.
//
// Open a file or a buffer, run an operation on it, read the result, and free both:
//
//     GcnrError error;
//     GcnrFile *file = gcnr_open_memory(bytes, size, &error);
//     const GcnrReport *report = file ? gcnr_rewrite(file, NULL, &error) : NULL;
//     if (report)
//         load_onto_the_gpu(report->output, report->output_size);
//     gcnr_free(report);
//     gcnr_close(file);
//
// A function that fails returns NULL or false and fills in `error`, which may be NULL. Nothing prints or exits.
//
// There is no global state. Any number of threads may use one file, or read one result, at the same time.
//
// A result owns all that it points to, and stays valid after gcnr_close. Its lists are linked by `next`, and do not
// depend on the number of threads.
//
// Every string but GcnrFunction.symbol is UTF-8 without control characters: such bytes appear as \xNN.
//
// In later versions structs only grow at the end, and enums only gain values.
#ifndef GCNREWRITE_H
#define GCNREWRITE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GCNR_VERSION "0.1.0"

// The version of the library that is running.
const char *gcnr_version(void);

typedef struct GcnrError {
    char text[1024]; // names the file, the place in it and the cause
} GcnrError;

// ---- Files ----

// A code object, an offload bundle (plain or compressed), an offload binary, or a host file or static archive that
// holds them.
typedef struct GcnrFile GcnrFile;

GcnrFile *gcnr_open(const char *path, GcnrError *error);

// The bytes are not copied or changed. They must stay as they are until gcnr_close.
GcnrFile *gcnr_open_memory(const void *bytes, size_t size, GcnrError *error);

// Both accept NULL. gcnr_free takes the result of any operation.
void gcnr_close(GcnrFile *file);
void gcnr_free(const void *result);

// ---- Options ----

// Which functions a result lists.
typedef enum GcnrDetail {
    GCNR_NOTABLE,   // those that need attention; memory stays small for any input
    GCNR_FUNCTIONS, // all that are selected
    GCNR_EDITS,     // and every edit of a rewrite
} GcnrDetail;

// Start from `GcnrOptions options = {.size = sizeof options};`. Zero is each field's default, and NULL stands for all
// the defaults. An operation ignores the fields that are not its own.
typedef struct GcnrOptions {
    size_t size; // lets a program and a library of different versions work together

    // Shell patterns. `target` matches "gfx90a" or "gfx90a:xnack-". `kernel` matches any function's symbol, its
    // demangled name, or that name without parameters, template arguments or namespaces. To match nothing is an error.
    const char *target;
    const char *kernel;

    unsigned wave_size; // 32 or 64, for functions whose wave size the file does not record; 0 infers it
    unsigned threads;   // 0: one for each core
    GcnrDetail detail;  // for gcnr_rewrite, gcnr_verify and gcnr_diff

    // Told how many bytes of code objects are done, by one thread at a time.
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;

    // For gcnr_rewrite.
    const char *passes;      // names from gcnr_pass_name, "all" or "none", with commas; "-name" takes one out
    const char *output_path; // written atomically, with the input's permissions; NULL gives GcnrReport.output instead
    const char *report_path; // receives the report as JSON
    bool dry_run;            // gives the same report, and no output
    bool no_repair;          // leaves set-inactive idioms that lose SCC as they are

    bool live;           // for gcnr_iterate and gcnr_write_listing: count the live registers
    bool no_lines;       // for gcnr_diff: leave out the code of changed functions
    const char *fail_on; // for gcnr_diff: names from gcnr_gate_name, listed as in `passes`
} GcnrOptions;

// Each is NULL past the last.
const char *gcnr_pass_name(unsigned index);
const char *gcnr_pass_summary(unsigned index);
const char *gcnr_gate_name(unsigned index);

// ---- What results have in common ----

typedef struct GcnrObject {
    const char *file;   // the path, or "buffer"
    size_t entry;       // its number in gcnr_list
    const char *target; // "gfx90a:xnack-"
    const char *place;  // "entry 3, gfx90a:xnack-"; "" if the file is this one code object
    unsigned version;   // of the code object format; 0 for Mesa and PAL
} GcnrObject;

typedef struct GcnrFunction {
    const GcnrObject *object;
    const char *symbol; // byte for byte as in the file
    const char *name;   // demangled
    uint64_t address, size;
    bool is_kernel;
} GcnrFunction;

typedef struct GcnrSource {
    const char *file; // NULL if the debug information gives no line
    unsigned line, column;
} GcnrSource;

// A function that an audit could not analyse. A result that lists one is not clean.
typedef struct GcnrGap {
    const struct GcnrGap *next;
    const GcnrFunction *function;
    uint64_t address;
    const char *reason;
} GcnrGap;

typedef struct GcnrCount {
    const struct GcnrCount *next;
    const char *name;
    uint64_t count;
} GcnrCount;

// Receives text in pieces. Returning false ends the operation with an error.
typedef bool (*GcnrSink)(void *context, const char *text, size_t length);

// Writes any result but a GcnrCoverage as JSON, in the form that `gcnrewrite --json` prints.
bool gcnr_write_json(const void *result, GcnrSink sink, void *context, GcnrError *error);

// ---- Contents ----

typedef struct GcnrEntry {
    const struct GcnrEntry *next;
    size_t index, bundle;
    const char *kind;        // "code object", "host", "bitcode", ...
    const char *id;          // as the bundle names it
    const char *target;      // may be ""
    const char *compression; // of its bundle: "none", "zlib" or "zstd"
    uint64_t size;
    bool is_code; // a code object that can be read; only these have the counts below
    unsigned version;
    size_t kernel_count, function_count; // selected ones; kernels are functions too
    const char *path;                    // where gcnr_extract wrote it, or NULL
} GcnrEntry;

typedef struct GcnrContents {
    const char *file;
    const char *format; // "code object", "host shared library", ...
    size_t bundle_count;
    const GcnrEntry *entries;
} GcnrContents;

// With `kernel`, only the code objects that hold such a function are listed.
const GcnrContents *gcnr_list(const GcnrFile *file, const GcnrOptions *options, GcnrError *error);

// Also writes each listed entry that is not empty into `folder`, and never anywhere else.
const GcnrContents *gcnr_extract(const GcnrFile *file, const char *folder, const GcnrOptions *options,
                                 GcnrError *error);

// ---- Rewriting ----

// Trailing padding is not counted; s_nop elsewhere is.
typedef struct GcnrSize {
    uint64_t instructions, bytes;
    double weighted; // instructions, each counting eightfold for every loop around it, up to four deep
} GcnrSize;

typedef struct GcnrEdit {
    const struct GcnrEdit *next;
    const char *pass, *rule;
    uint64_t address;           // in the input
    const char *before, *after; // instructions separated by "; "
    bool is_repair;             // the only kind of edit that changes behaviour; always listed
} GcnrEdit;

// A set-inactive idiom whose SCC is read afterwards, and that was left as it is.
typedef struct GcnrWarning {
    const struct GcnrWarning *next;
    uint64_t address;
    const char *text;
    bool needs_repair; // and the repair could not be made; otherwise its intent is unclear, or `no_repair` is set
} GcnrWarning;

typedef enum GcnrOutcome {
    GCNR_UNCHANGED,  // nothing to gain
    GCNR_CHANGED,    // and proven
    GCNR_LEFT_ALONE, // it cannot be changed safely
    GCNR_NOT_PROVEN, // the rewrite was not proven, so the function was written unchanged
} GcnrOutcome;

// Notable if it was left alone or not proven, or has a repair or a warning.
typedef struct GcnrRewritten {
    const struct GcnrRewritten *next;
    const GcnrFunction *function;
    GcnrOutcome outcome;
    const char *reason; // if left alone or not proven: a fixed phrase; otherwise NULL
    const char *detail; // the place or value, or NULL
    GcnrSize before, after;
    const GcnrEdit *edits;
    const GcnrWarning *warnings;
} GcnrRewritten;

typedef struct GcnrTotals {
    size_t functions, changed, left_alone, not_proven;
    GcnrSize before, after;
    uint64_t edits, repairs;
    uint64_t missed_repairs;  // needed and not possible: the output is as wrong as the input
    const GcnrCount *passes;  // edits, by pass
    const GcnrCount *rules;   // edits, by rule
    const GcnrCount *reasons; // functions that were left alone or not proven, by reason
} GcnrTotals;

typedef struct GcnrObjectReport {
    const struct GcnrObjectReport *next;
    const GcnrObject *object;
    const GcnrTotals *totals;
    const char *kept; // why its compressed bundle had to stay as it was, or NULL
} GcnrObjectReport;

typedef struct GcnrReport {
    const uint8_t *output; // the whole new file; NULL with `output_path` or `dry_run`
    size_t output_size;
    const GcnrTotals *totals;
    const GcnrObjectReport *objects;
    const GcnrRewritten *functions;
    const GcnrCount *passed_through; // the other entries, by kind
    const char *file, *format;
    bool dry_run;
} GcnrReport;

// Rewrites every selected function and proves each change. After a failure `output_path` is as it was.
const GcnrReport *gcnr_rewrite(const GcnrFile *file, const GcnrOptions *options, GcnrError *error);

// ---- Proof ----

// Notable if it is not proven, or has a repair.
typedef struct GcnrProof {
    const struct GcnrProof *next;
    const GcnrFunction *function; // in A, or in B if A lacks it
    bool proven, identical;
    unsigned repairs;              // set-inactive idioms of A that had to keep SCC for B to match
    uint64_t address_a, address_b; // if not proven: where
    const char *reason;            // and what differs; otherwise NULL
} GcnrProof;

// A change outside the functions that a rewrite would not have made.
typedef struct GcnrMismatch {
    const struct GcnrMismatch *next;
    const GcnrObject *object; // NULL for the container around the code objects
    const char *text;
} GcnrMismatch;

typedef struct GcnrVerdict {
    bool proven; // B can stand in for A
    size_t identical_count, proven_count, not_proven_count;
    uint64_t repairs;
    const GcnrProof *functions;
    const GcnrMismatch *mismatches;
} GcnrVerdict;

// Decides, from the two files alone, whether B behaves as A does.
const GcnrVerdict *gcnr_verify(const GcnrFile *a, const GcnrFile *b, const GcnrOptions *options, GcnrError *error);

// ---- Functions and instructions ----

typedef struct GcnrRegisters {
    unsigned sgprs, vgprs, agprs;
} GcnrRegisters;

// A function with the padding after it, or other bytes of a code section.
typedef struct GcnrRegion {
    const GcnrObject *object;
    const GcnrFunction *function; // NULL for other bytes
    const char *label;            // its symbol, or NULL
    uint64_t address, size;
    unsigned wave_size;
} GcnrRegion;

typedef struct GcnrInstruction {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    const char *text; // in llvm-objdump 22's syntax, with labels for branch targets
    size_t text_length;
    const char *label;         // the name of this address, or NULL
    bool is_data;              // data or an unknown word: `text` is a .long, .byte or .zero directive
    const GcnrRegisters *live; // with `live`: what is still needed just before it; NULL in padding and gaps
} GcnrInstruction;

// Start from `GcnrVisitor visitor = {.size = sizeof visitor};`. Either function may be NULL. Their arguments are valid
// until they return. Returning false ends the iteration with an error.
typedef struct GcnrVisitor {
    size_t size;
    void *context;
    bool (*region)(void *context, const GcnrRegion *region);
    bool (*instruction)(void *context, const GcnrInstruction *instruction);
} GcnrVisitor;

// What an operation that calls back, or writes to a sink, could not cover.
typedef struct GcnrCoverage {
    const GcnrGap *gaps;
    const GcnrCount *unknown_targets; // code objects that could not be read, by target
} GcnrCoverage;

// Visits each region and then its instructions, in file order, on the calling thread.
const GcnrCoverage *gcnr_iterate(const GcnrFile *file, const GcnrOptions *options, const GcnrVisitor *visitor,
                                 GcnrError *error);

// What gcnr_iterate visits, as JSON.
const GcnrCoverage *gcnr_write_listing(const GcnrFile *file, const GcnrOptions *options, GcnrSink sink, void *context,
                                       GcnrError *error);

// One Graphviz graph with the basic blocks and loops of every selected function.
const GcnrCoverage *gcnr_write_graph(const GcnrFile *file, const GcnrOptions *options, GcnrSink sink, void *context,
                                     GcnrError *error);

// ---- Check ----

typedef struct GcnrPlace {
    uint64_t address;
    const char *instruction; // NULL if there is none
    GcnrSource source;
} GcnrPlace;

typedef struct GcnrFinding {
    const struct GcnrFinding *next;
    const GcnrFunction *function;
    const char *kind, *rule; // fixed names: "hazard", and which one
    const char *message;     // what is wrong
    const char *fix;         // "needs 2 more wait states", or NULL
    const GcnrPlace *place;  // where it goes wrong
    const GcnrPlace *cause;  // the other instruction, or NULL
} GcnrFinding;

typedef struct GcnrFindings {
    bool clean; // no finding, no gap and no unknown target
    size_t function_count, finding_count;
    const GcnrFinding *findings;
    const GcnrGap *gaps;
    const GcnrCount *unknown_targets; // code objects that could not be read, by target
} GcnrFindings;

// Looks for missing wait states and waits, lost SCC, illegal operands and broken control flow.
const GcnrFindings *gcnr_check(const GcnrFile *file, const GcnrOptions *options, GcnrError *error);

// ---- Resources ----

typedef struct GcnrResources {
    GcnrRegisters used;      // as the compiler counted; as allocated if the file does not say
    GcnrRegisters allocated; // in whole granules
    unsigned sgpr_spills, vgpr_spills;
    unsigned scratch_bytes, lds_bytes, kernarg_bytes;
    bool dynamic_stack;
    unsigned wave_size, workgroup_size;
    unsigned occupancy, max_occupancy; // waves on one SIMD
    const char *limit;                 // "vgprs", "sgprs", "lds", "workgroup" or "none"
} GcnrResources;

typedef struct GcnrKernel {
    const struct GcnrKernel *next;
    const GcnrFunction *function;
    const GcnrResources *resources;
    uint64_t instructions, bytes;
    const GcnrCount *mix; // instructions by class: "valu", "salu", ...
    // The most registers that are live at once. NULL if the kernel has a gap, makes calls or indexes its registers.
    const GcnrRegisters *peak;
    unsigned occupancy_at_peak; // if no more vector registers than that were allocated; 0 without `peak`
} GcnrKernel;

typedef struct GcnrInfo {
    size_t kernel_count;
    size_t improvable_count; // kernels whose peak would allow a higher occupancy
    const GcnrKernel *kernels;
    const GcnrGap *gaps;
    const GcnrCount *unknown_targets;
} GcnrInfo;

const GcnrInfo *gcnr_info(const GcnrFile *file, const GcnrOptions *options, GcnrError *error);

// ---- Differences ----

typedef enum GcnrChange {
    GCNR_IDENTICAL,         // but for layout
    GCNR_REGISTERS_RENAMED, // the same but for register names
    GCNR_EQUIVALENT,        // proven to behave alike
    GCNR_DIFFERENT,
    GCNR_ADDED,
    GCNR_REMOVED,
    GCNR_NOT_ANALYSED, // its bytes are equal, but it moved and could not be analysed
} GcnrChange;

typedef struct GcnrLine {
    const struct GcnrLine *next;
    char sign; // '-' only in A, '+' only in B, ' ' in both, '@' the heading of a hunk
    bool is_label;
    const char *text;
    uint64_t address; // in A for '-', otherwise in B
    GcnrSource source;
} GcnrLine;

// A field of a descriptor, a kernel argument, other metadata, or data.
typedef struct GcnrValue {
    const struct GcnrValue *next;
    const char *key;
    const char *a, *b; // NULL where it is absent
} GcnrValue;

// A measure that is not the same in both.
typedef struct GcnrMove {
    const struct GcnrMove *next;
    const char *measure; // "occupancy", "spills", ...; they come in the order of gcnr_gate_name
    uint64_t a, b;
    bool is_worse;
} GcnrMove;

// Notable unless it is identical, with the same name and values.
typedef struct GcnrFunctionDiff {
    const struct GcnrFunctionDiff *next;
    const struct GcnrFunctionDiff *next_worst; // see GcnrDiff.worst
    const GcnrFunction *a, *b;                 // one is NULL if it was added or removed
    GcnrChange change;                         // of its code
    bool is_renamed;                           // by more than a per-compilation suffix
    const GcnrLine *lines;                     // for GCNR_DIFFERENT; with GCNR_EDITS, wherever the text differs
    const GcnrValue *values;
    const GcnrMove *moves;
    const char *failed_gate; // the first name in `fail_on` that it fails, or NULL
} GcnrFunctionDiff;

// A code object that one side lacks, or whose data or metadata differ.
typedef struct GcnrObjectDiff {
    const struct GcnrObjectDiff *next;
    const GcnrObject *a, *b;
    const GcnrValue *values;
    const char *failed_gate;
} GcnrObjectDiff;

typedef struct GcnrDiff {
    bool differs;
    size_t failure_count;    // of `fail_on`
    const GcnrCount *counts; // functions, by gcnr_change_name
    const GcnrObjectDiff *objects;
    const GcnrFunctionDiff *functions;
    const GcnrFunctionDiff *worst; // those that have moves, worst first, linked by `next_worst`
    const GcnrGap *gaps;
    const GcnrCount *unknown_targets; // device code that cannot be read and is not the same bytes in both
} GcnrDiff;

// Compares two builds. Addresses, order, padding and debug information are not differences.
const GcnrDiff *gcnr_diff(const GcnrFile *a, const GcnrFile *b, const GcnrOptions *options, GcnrError *error);

// The names that JSON has for them: "left alone", "equivalent".
const char *gcnr_outcome_name(GcnrOutcome outcome);
const char *gcnr_change_name(GcnrChange change);

#ifdef __cplusplus
}
#endif

#endif
