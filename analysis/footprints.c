#include "analysis/footprints.h"

#include "analysis/arithmetic.h"
#include "analysis/names.h"

#include <string.h>

// Trap handlers and the hardware write the other registers at any time.
static bool is_tracked(unsigned reg) {
    return reg_is_plain_scalar(reg) || reg_is_vector(reg) || (reg >= REG_M0 && reg <= REG_MODE);
}

static bool is_understood(const Inst *inst) {
    Meaning meaning = inst_meaning(inst);
    if (meaning == MEANS_MOVE_PAIR || inst_unit(inst) == UNIT_SALU)
        return meaning != MEANS_OTHER;
    return (meaning == MEANS_MOVE || meaning == MEANS_NOT || meaning == MEANS_REVERSE) && inst_is_plain(inst) &&
           !type_is_16_bit((ValueType)inst->operands[0].type);
}

static unsigned flags_of_traits(const Inst *inst) {
    uint64_t traits = opcodes[inst->op].traits | opcodes[inst->second_op].traits;
    unsigned flags = traits & IS_PURE ? FOOT_PURE | FOOT_NAMEABLE : 0;
    if (!inst->form && !(traits & (READS_ALL_LANES | WRITES_ALL_LANES | INDEXES_SGPRS | INDEXES_VGPRS)))
        return flags;
    return (flags & FOOT_PURE) | (traits & READS_ALL_LANES || inst->form & FORM_DPP ? FOOT_READS_ALL_LANES : 0) |
           (traits & WRITES_ALL_LANES ? FOOT_WRITES_ALL_LANES : 0) | (traits & INDEXES_SGPRS ? FOOT_ANY_SCALAR : 0) |
           (traits & INDEXES_VGPRS ? FOOT_ANY_VECTOR : 0) | (inst->form & FORM_DUAL ? FOOT_DUAL : 0);
}

static uint16_t *list_words(uint16_t *words, const Operand *operand) {
    // Most operands have one or two words, and writing both is cheaper than asking.
    words[0] = operand->reg;
    words[1] = operand->reg + 1;
    for (unsigned word = 2; word < operand->count; word++)
        words[word] = (uint16_t)(operand->reg + word);
    return words + operand->count;
}

// The words are register numbers here.
static Footprint trace(const Inst *inst, uint16_t words[MAX_FOOTPRINT_WORDS], bool *is_misaligned) {
    uint16_t written[UINT8_MAX];
    uint16_t *read_end = words;
    uint16_t *written_end = written;
    unsigned flags = flags_of_traits(inst);
    uint64_t shape = inst->op | (uint64_t)(uint32_t)inst->immediate << 32;
    if (inst->control | inst->literal)
        shape = fingerprint(fingerprint(fingerprint(0, shape), inst->control), inst->literal);
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++) {
        if (operand->kind != OPERAND_REGISTER || operand->modifiers) {
            unsigned code = operand->kind == OPERAND_REGISTER ? 0 : operand->reg;
            shape = fingerprint(fingerprint(0, shape), (uint64_t)(operand - inst->operands) << 32 | code << 16 |
                                                           (unsigned)operand->kind << 8 | operand->modifiers);
            flags &= operand->kind == OPERAND_SPECIAL ? ~(unsigned)FOOT_NAMEABLE : ~0U;
            if (operand->kind != OPERAND_REGISTER)
                continue;
        }
        if (operand_is_listed(inst, operand))
            read_end = list_words(read_end, operand);
        else if (operand->access & ACCESS_READ)
            flags |= FOOT_READS_EXEC;
        if (!reg_is_vector(operand->reg) && operand->reg != REG_EXEC) {
            flags &= is_tracked(operand->reg) ? ~0U : ~(unsigned)FOOT_NAMEABLE;
            *is_misaligned |= operand->count > 1 && operand->reg % (operand->count > 2 ? 4 : 2) != 0;
        }
        if (operand->access & ACCESS_WRITE) {
            written_end = list_words(written_end, operand);
            flags |= (operand->access & ACCESS_PARTIAL ? FOOT_PARTIAL : 0) |
                     (reg_is_exec(operand->reg) ? FOOT_WRITES_EXEC : 0) |
                     (reg_is_vector(operand->reg) || inst_unit(inst) != UNIT_VALU ? 0 : FOOT_SEES_MASK);
        }
    }
    size_t write_count = (size_t)(written_end - written);
    for (size_t word = 0; word < write_count; word++)
        read_end[word] = written[word];
    if (write_count > MAX_RESULT_WORDS || !write_count || (flags & FOOT_PARTIAL))
        flags &= ~(unsigned)FOOT_NAMEABLE;
    if ((flags & FOOT_NAMEABLE) && is_understood(inst))
        flags |= FOOT_UNDERSTOOD;
    return (Footprint){fingerprint(0, shape), 0, (uint16_t)flags, (uint8_t)(read_end - words), (uint8_t)write_count};
}

static unsigned flags_at(const Site *site, unsigned flags) {
    if (site->flow == FLOW_NEXT && !site->flags)
        return flags;
    if (site->flow == FLOW_CALL || site->flow == FLOW_RETURN)
        flags |= FOOT_ANY_SCALAR | FOOT_ANY_VECTOR;
    // An instruction there may be skipped, so that even its scalar results may keep their old values.
    if (site->flags & SITE_INDEXED)
        flags |= FOOT_ANY_VECTOR | FOOT_PARTIAL;
    // The literals of an address computation change with the layout, and the linker's are not there yet.
    if (site->flow != FLOW_NEXT || (site->flags & (SITE_PC_RELATIVE | SITE_RELOCATED | SITE_INDEXED)))
        flags = (flags & ~(unsigned)(FOOT_NAMEABLE | FOOT_UNDERSTOOD | FOOT_DUAL)) | FOOT_FIXED;
    return site->flow == FLOW_BRANCH ? flags | FOOT_BRANCHES : flags;
}

static void append(Footprints *footprints, const Code *code, uint32_t index) {
    if (footprints->words.capacity - footprints->words.count < MAX_FOOTPRINT_WORDS) {
        footprints->words.capacity *= 2;
        footprints->words.items = memcpy(NEW_RAW(footprints->arena, uint16_t, footprints->words.capacity),
                                         footprints->words.items, footprints->words.count * sizeof(uint16_t));
    }
    Footprint footprint =
        trace(&code->insts[index], footprints->words.items + footprints->words.count, &footprints->is_misaligned);
    footprint.first_word = (uint32_t)footprints->words.count;
    footprint.flags = (uint16_t)flags_at(&code->sites[index], footprint.flags);
    footprints->words.count += (size_t)footprint.read_count + footprint.write_count;
    footprints->inverts_exec |= (footprint.flags & FOOT_WRITES_EXEC) && inst_meaning(&code->insts[index]) == MEANS_NOT;
    footprints->of[index] = footprint;
}

static void to_slots(const Footprints *footprints, uint16_t *words, size_t count) {
    for (size_t word = 0; word < count; word++)
        words[word] = footprints->slot[words[word]];
}

static void assign_slots(Footprints *footprints) {
    bool is_named[REG_COUNT] = {[REG_EXEC] = true, [REG_EXEC_HI] = true, [REG_VCC] = true, [REG_VCC_HI] = true,
                                [REG_SCC] = true,  [REG_M0] = true,      [REG_MODE] = true};
    for (size_t word = 0; word < footprints->words.count; word++)
        is_named[footprints->words.items[word]] = true;
    unsigned count = 1;
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        if (reg == REG_V0)
            footprints->first_vgpr = (uint16_t)count;
        if (is_named[reg]) {
            footprints->slot[reg] = (uint16_t)count++;
            regset_add(&footprints->named, reg);
        }
    }
    footprints->slot_count = (uint16_t)((count + SLOT_GROUP - 1) / SLOT_GROUP * SLOT_GROUP);
}

void footprints_find(Arena *arena, const Code *code, Footprints *footprints) {
    enum { USUAL_WORDS = 6 };
    *footprints = (Footprints){.arena = arena, .of = NEW_RAW(arena, Footprint, code->count)};
    footprints->words.capacity = (size_t)code->count * USUAL_WORDS + 2 * (size_t)MAX_FOOTPRINT_WORDS;
    footprints->words.items = NEW_RAW(arena, uint16_t, footprints->words.capacity);
    for (uint32_t index = 0; index < code->count; index++)
        append(footprints, code, index);
    assign_slots(footprints);
    to_slots(footprints, footprints->words.items, footprints->words.count);
}

void footprints_update(Footprints *footprints, const Code *code, uint32_t index) {
    append(footprints, code, index);
    uint32_t first = footprints->of[index].first_word;
    to_slots(footprints, footprints->words.items + first, footprints->words.count - first);
}

Footprint footprint_alone(const Footprints *footprints, const Inst *inst, uint16_t words[MAX_FOOTPRINT_WORDS]) {
    bool is_misaligned = false;
    Footprint footprint = trace(inst, words, &is_misaligned);
    to_slots(footprints, words, (size_t)footprint.read_count + footprint.write_count);
    return footprint;
}
