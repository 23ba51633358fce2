#include "audit/listing.h"

#include "analysis/liveness.h"
#include "base/text.h"
#include "decode/decode.h"
#include "decode/print.h"

#include <inttypes.h>
#include <stdio.h>

enum { WORD = 4, MAX_LABEL = 64, LEAST_ZERO_RUN = 8, MOST_KEPT = 1 << 16 };

enum { STARTS_INSTRUCTION = 1, IS_BRANCHED_TO = 2 };

// A function with its padding, or what lies between two other symbols.
typedef struct Stretch {
    Subject *subject;
    const GcnrVisitor *visitor;
    const Function *function;
    const uint8_t *bytes;
    uint64_t address;
    uint32_t size;
    bool is_data;
    Target target;
    Inst *insts;         // the first MOST_KEPT, so that they need not be decoded twice
    const char **labels; // for each word
    uint8_t *marks;      // for each word
    Code code;           // with `live`
    Pressure *pressure;  // NULL without
} Stretch;

// Zeros between functions are filler, though they would decode.
static uint32_t zero_run_start(const Stretch *stretch) {
    const Function *function = stretch->function;
    uint32_t lowest = function && function->has_size ? function->size : 0;
    uint32_t start = stretch->size;
    while (start > lowest && stretch->bytes[start - 1] == 0)
        start--;
    start = (start + WORD - 1) / WORD * WORD;
    return start + LEAST_ZERO_RUN <= stretch->size ? start : stretch->size;
}

// OP_none for data and unknown words.
static void decode_at(const Stretch *stretch, uint32_t offset, Inst *inst) {
    if (stretch->is_data ||
        decode_inst(&stretch->target, stretch->bytes + offset, stretch->size - offset, inst) != DECODE_OK)
        *inst = (Inst){.op = OP_none, .size = WORD};
}

// The word that a branch reaches, or NO_INDEX if that is not in the stretch.
static uint32_t branch_word(const Stretch *stretch, const Inst *inst, uint32_t offset) {
    if (inst_meaning(inst) != MEANS_BRANCH && inst_meaning(inst) != MEANS_CALL)
        return NO_INDEX;
    int64_t word = (int64_t)(offset / WORD) + 1 + inst->immediate;
    return word >= 0 && word < stretch->size / WORD ? (uint32_t)word : NO_INDEX;
}

// Returns where the last instruction ends.
static uint32_t survey(Stretch *stretch) {
    uint32_t end = zero_run_start(stretch);
    uint32_t offset = 0;
    for (size_t index = 0; offset + WORD <= end; index++) {
        Inst *inst = &stretch->insts[index < MOST_KEPT ? index : MOST_KEPT];
        decode_at(stretch, offset, inst);
        stretch->marks[offset / WORD] |= STARTS_INSTRUCTION;
        uint32_t word = branch_word(stretch, inst, offset);
        if (word != NO_INDEX)
            stretch->marks[word] |= IS_BRANCHED_TO;
        offset += inst->size;
    }
    return offset;
}

static bool is_plain_label(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$");
    return length && length <= MAX_LABEL && !name[length];
}

static void name_labels(Stretch *stretch) {
    const Function *function = stretch->function;
    for (uint32_t index = 0; index < function->label_count; index++) {
        const Label *label = &function->labels[index];
        if (label->offset < stretch->size && label->offset % WORD == 0 &&
            (stretch->marks[label->offset / WORD] & STARTS_INSTRUCTION) && is_plain_label(label->name))
            stretch->labels[label->offset / WORD] = label->name;
    }
    size_t number = 0;
    for (uint32_t word = 0; word < stretch->size / WORD; word++)
        if (stretch->marks[word] == (STARTS_INSTRUCTION | IS_BRANCHED_TO) && !stretch->labels[word])
            stretch->labels[word] = arena_format(stretch->subject->scratch, ".L%td_%zu",
                                                 function - stretch->subject->object->functions, number++);
}

// A word as .long, a longer run as .zero, and a shorter rest as .byte.
static size_t print_data(const GcnrInstruction *line, char text[MAX_INST_TEXT]) {
    if (line->size == WORD) {
        uint32_t word = 0;
        memcpy(&word, line->bytes, WORD);
        return (size_t)snprintf(text, MAX_INST_TEXT, ".long 0x%08" PRIx32, word);
    }
    if (line->size > WORD)
        return (size_t)snprintf(text, MAX_INST_TEXT, ".zero %zu", line->size);
    size_t length = 0;
    for (size_t index = 0; index < line->size; index++)
        length += (size_t)snprintf(text + length, MAX_INST_TEXT - length, "%s0x%02x", index ? ", " : ".byte ",
                                   line->bytes[index]);
    return length;
}

static bool visit_line(const Stretch *stretch, size_t index, const Inst *inst, uint32_t offset, uint32_t size) {
    char text[MAX_INST_TEXT];
    GcnrInstruction line = {.address = stretch->address + offset,
                            .bytes = stretch->bytes + offset,
                            .size = size,
                            .text = text,
                            .label = stretch->labels[offset / WORD],
                            .is_data = !inst || inst->op == OP_none};
    if (line.is_data) {
        line.text_length = print_data(&line, text);
    } else {
        uint32_t word = branch_word(stretch, inst, offset);
        line.text_length = print_inst(&stretch->target, inst, word == NO_INDEX ? NULL : stretch->labels[word], text);
    }
    GcnrRegisters live;
    if (stretch->pressure && index < stretch->code.count) {
        Pressure pressure = stretch->pressure[index];
        live = (GcnrRegisters){pressure.sgprs, pressure.vgprs, pressure.agprs};
        line.live = &live;
    }
    return stretch->visitor->instruction(stretch->visitor->context, &line);
}

static bool visit_lines(Stretch *stretch) {
    Arena *arena = stretch->subject->scratch;
    size_t words = stretch->size / WORD;
    stretch->insts = NEW_RAW(arena, Inst, (words < MOST_KEPT ? words : MOST_KEPT) + 1);
    stretch->labels = NEW(arena, const char *, words + 1);
    stretch->marks = NEW(arena, uint8_t, words + 1);
    uint32_t end = survey(stretch);
    if (stretch->function)
        name_labels(stretch);
    for (uint32_t index = 0, offset = 0; offset < end; index++) {
        Inst *inst = &stretch->insts[index < MOST_KEPT ? index : MOST_KEPT];
        if (index >= MOST_KEPT)
            decode_at(stretch, offset, inst);
        if (!visit_line(stretch, index, inst, offset, inst->size))
            return false;
        offset += inst->size;
    }
    return end == stretch->size || visit_line(stretch, SIZE_MAX, NULL, end, stretch->size - end);
}

static const GcnrGap *count_live_registers(Stretch *stretch, Chain *gaps) {
    Subject *subject = stretch->subject;
    LoadResult loaded = code_load(subject->scratch, &stretch->target, stretch->function, &stretch->code);
    if (loaded.fault != LOAD_OK) {
        const GcnrFunction *function = describe_function(subject->keep, subject->described, stretch->function);
        return chain_add(gaps, describe_gap(subject->keep, function, loaded));
    }
    Cfg cfg;
    cfg_build(subject->scratch, &stretch->code, &cfg);
    stretch->pressure = liveness_pressure(subject->scratch, &stretch->code, &cfg);
    return NULL;
}

static bool visit_stretch(Stretch stretch, const char *label, Chain *gaps) {
    Subject *subject = stretch.subject;
    const GcnrVisitor *visitor = stretch.visitor;
    ArenaMark mark = arena_mark(subject->scratch);
    stretch.target = stretch.function ? subject_target(subject, stretch.function) : subject->object->target;
    GcnrRegion region = {.object = subject->described,
                         .label = label ? printable(subject->scratch, label) : NULL,
                         .address = stretch.address,
                         .size = stretch.size,
                         .wave_size = stretch.target.wave_size};
    if (stretch.function)
        region.function = describe_function(subject->scratch, subject->described, stretch.function);
    if (stretch.function && subject->options->live)
        region.gap = count_live_registers(&stretch, gaps);
    bool going = (!visitor->region || visitor->region(visitor->context, &region)) &&
                 (!visitor->instruction || visit_lines(&stretch));
    arena_release(subject->scratch, mark);
    return going;
}

// Lists what no function covers, from `address` to `end`, divided at each symbol.
static bool visit_between(Subject *subject, const GcnrVisitor *visitor, const Section *section, uint64_t address,
                          uint64_t end) {
    const CodeObject *object = subject->object;
    while (address < end && !subject->options->kernel) {
        const Symbol *symbol = object_symbol_at(object, address);
        const Symbol *next = object->symbols + COUNT_BELOW(object->symbols, object->symbol_count, address + 1);
        uint64_t stop = next < object->symbols + object->symbol_count && next->address < end ? next->address : end;
        bool is_data = symbol && symbol->kind != SYMBOL_LABEL;
        if (is_data && symbol->address + symbol->size > address && symbol->address + symbol->size < stop)
            stop = symbol->address + symbol->size;
        if (stop - address > MAX_FUNCTION_BYTES)
            stop = address + MAX_FUNCTION_BYTES;
        Stretch stretch = {.subject = subject,
                           .visitor = visitor,
                           .bytes = section->bytes + (address - section->address),
                           .address = address,
                           .size = (uint32_t)(stop - address),
                           .is_data = is_data};
        // A version 2 kernel's symbol is at its header, and labels its code instead.
        bool is_named = symbol && symbol->address == address && symbol->kind != SYMBOL_FUNCTION;
        if (!visit_stretch(stretch, is_named ? symbol->name : NULL, NULL))
            return false;
        address = stop;
    }
    return true;
}

static bool visit_section(Subject *subject, const GcnrVisitor *visitor, const Section *section, Chain *gaps) {
    const CodeObject *object = subject->object;
    uint64_t done = section->address;
    const Function *function = object->functions + COUNT_BELOW(object->functions, object->function_count, done);
    uint64_t end = section->address + section->size;
    for (; function < object->functions + object->function_count && function->address < end; function++) {
        if (!visit_between(subject, visitor, section, done, function->address))
            return false;
        Stretch stretch = {.subject = subject,
                           .visitor = visitor,
                           .function = function,
                           .bytes = function->bytes,
                           .address = function->address,
                           .size = function->room};
        if (subject->selected[function - object->functions] && !visit_stretch(stretch, function->name, gaps))
            return false;
        done = function->address + function->room;
    }
    return visit_between(subject, visitor, section, done, end);
}

bool listing_visit(Subject *subject, const GcnrVisitor *visitor, Chain *gaps) {
    subject_find_wave_sizes(subject);
    for (size_t index = 0; index < subject->object->section_count; index++) {
        const Section *section = &subject->object->sections[index];
        if (section->kind == SECTION_CODE && section->bytes && !visit_section(subject, visitor, section, gaps))
            return false;
    }
    return true;
}
