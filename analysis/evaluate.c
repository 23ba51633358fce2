#include "analysis/evaluate.h"

#include "analysis/arithmetic.h"
#include "isa/build.h"
#include "isa/constants.h"

enum { COMPUTATION_NONZERO = 0x20000, MAX_RESULTS = 4 };

// The names of an operand of one or two words.
typedef struct Words {
    Name low, high;
} Words;

// What an instruction gives each of its written operands, in their order. NAME_UNKNOWN where nothing is known.
typedef struct Results {
    Words of[MAX_RESULTS];
    unsigned origin; // of the first, for a move
} Results;

// Trap handlers and the hardware write the others at any time.
static bool is_tracked(unsigned reg) {
    return reg_is_plain_scalar(reg) || reg_is_vector(reg) || (reg >= REG_M0 && reg <= REG_MODE);
}

void evaluator_forget(Evaluator *evaluator, unsigned first_slot, unsigned end_slot) {
    for (unsigned slot = first_slot; slot < end_slot; slot++)
        evaluator->cells[slot] = UNKNOWN_CELL;
}

static Words read_registers(Evaluator *evaluator, unsigned reg, unsigned count) {
    Cell *cells = evaluator_cell(evaluator, reg);
    for (unsigned word = 0; word < count; word++) {
        if (!evaluator_covers(evaluator, &cells[word]) || !is_tracked(reg + word))
            cells[word] = UNKNOWN_CELL;
        if (!cells[word].value)
            cells[word].value = names_fresh(&evaluator->values->names, 1);
    }
    return (Words){cells[0].value, count > 1 ? cells[1].value : NAME_UNKNOWN};
}

static Words constant_words(Names *names, uint64_t bits, unsigned count) {
    return (Words){names_constant(names, (uint32_t)bits),
                   count > 1 ? names_constant(names, (uint32_t)(bits >> 32)) : NAME_UNKNOWN};
}

static Words read_source(Evaluator *evaluator, const Inst *inst, unsigned source) {
    const Operand *operand = inst_source(inst, source);
    uint64_t bits = 0;
    if (operand->kind == OPERAND_REGISTER)
        return read_registers(evaluator, operand->reg, operand->count);
    if (source_constant(&evaluator->code->target, inst, source, &bits))
        return constant_words(&evaluator->values->names, bits, operand->count);
    return (Words){0};
}

static bool words_constant(const Names *names, Words words, uint64_t *bits) {
    *bits = names->info[words.low].constant | (uint64_t)names->info[words.high].constant << 32;
    return names->info[words.low].is_constant && (!words.high || names->info[words.high].is_constant);
}

static Name words_mask(const Names *names, Words words) {
    if (names->mask_words == 1 || (words.low == words.high && words.low <= NAME_ONES))
        return words.low;
    return words.high == words.low + 1 && !names->info[words.low].is_constant ? words.low : NAME_UNKNOWN;
}

static Words mask_words(const Names *names, Name mask) {
    return (Words){mask, names->mask_words == 1 ? NAME_UNKNOWN : mask + (mask > NAME_ONES)};
}

Name evaluator_mask(Evaluator *evaluator, unsigned reg) {
    Names *names = &evaluator->values->names;
    return words_mask(names, read_registers(evaluator, reg, names->mask_words));
}

Name evaluator_new_mask(Evaluator *evaluator, unsigned reg, Name superset) {
    Names *names = &evaluator->values->names;
    Name mask = names_fresh(names, names->mask_words);
    mask_bound(names, mask, superset);
    for (unsigned word = 0; word < names->mask_words; word++)
        *evaluator_cell(evaluator, reg + word) = (Cell){mask + word, NAME_ONES, NO_INDEX};
    return mask;
}

void evaluator_name_exec(Evaluator *evaluator) {
    evaluator->exec = evaluator_mask(evaluator, REG_EXEC);
    if (!evaluator->exec)
        evaluator->exec = evaluator_new_mask(evaluator, REG_EXEC, NAME_ONES);
}

static Name nonzero(Names *names, Words words) {
    uint64_t bits = 0;
    if (words_constant(names, words, &bits))
        return names_constant(names, bits != 0);
    return names_computed(names,
                          fingerprint(fingerprint(0, COMPUTATION_NONZERO), (uint64_t)words.high << 32 | words.low), 1);
}

static Words bitwise(Evaluator *evaluator, const Inst *inst, Words a, Words b, unsigned count) {
    Names *names = &evaluator->values->names;
    uint64_t first = 0;
    uint64_t second = 0;
    if (words_constant(names, a, &first) && words_constant(names, b, &second))
        return constant_words(names, bitwise_result(inst_meaning(inst), first, second, count), count);
    if (inst_unit(inst) != UNIT_SALU || count != names->mask_words)
        return (Words){0};
    // A pair of unrelated halves is still some mask.
    Name left = words_mask(names, a);
    Name right = words_mask(names, b);
    left = left ? left : names_fresh(names, count);
    right = right ? right : names_fresh(names, count);
    Name mask = mask_combine(names, inst_meaning(inst), left, right, evaluator->exec);
    return mask ? mask_words(names, mask) : (Words){0};
}

static bool evaluate_bitwise(Evaluator *evaluator, const Inst *inst, Fact *fact, Results *results) {
    Names *names = &evaluator->values->names;
    unsigned count = inst_source(inst, 0)->count;
    bool with_exec = inst_has(inst, IS_SAVEEXEC | IS_WREXEC);
    Words a = read_source(evaluator, inst, 0);
    Words b = a;
    if (with_exec || inst->source_count > 1)
        b = with_exec ? read_registers(evaluator, REG_EXEC, count) : read_source(evaluator, inst, 1);
    Words result = a.low && b.low ? bitwise(evaluator, inst, a, b, count) : (Words){0};
    if (!result.low)
        return false;
    unsigned next = 0;
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++) {
        if (!operand_writes(operand))
            continue;
        bool is_save = operand == inst->operands && inst_has(inst, IS_SAVEEXEC);
        results->of[next++] = operand->reg == REG_SCC ? (Words){nonzero(names, result), 0} : is_save ? b : result;
    }
    if (inst_meaning(inst) == MEANS_OR && !with_exec && operand_overlaps(inst->operands, REG_EXEC, 1) &&
        count == names->mask_words) {
        for (unsigned side = 0; side < 2; side++) {
            Words other = side ? a : b;
            if (operand_overlaps(inst_source(inst, side), REG_EXEC, 1) &&
                !operand_overlaps(inst_source(inst, 1 - side), REG_EXEC, 2) && other.low == result.low &&
                other.high == result.high)
                fact->insight = INSIGHT_COVERS_EXEC;
        }
    }
    return true;
}

static bool evaluate_copy(Evaluator *evaluator, const Inst *inst, unsigned source, Results *results) {
    const Operand *operand = inst_source(inst, source);
    results->of[0] = read_source(evaluator, inst, source);
    if (operand->kind == OPERAND_REGISTER)
        results->origin = operand->reg;
    return results->of[0].low && operand->count == inst->operands[0].count;
}

static bool evaluate_scalar_compare(Evaluator *evaluator, const Inst *inst, Results *results) {
    Names *names = &evaluator->values->names;
    const Opcode *opcode = inst_opcode(inst);
    if (!type_is_integer((ValueType)opcode->type))
        return false;
    Words a = read_source(evaluator, inst, 0);
    Words b = read_source(evaluator, inst, 1);
    uint64_t first = 0;
    uint64_t second = 0;
    if (!a.low || !words_constant(names, b, &second))
        return false;
    if (words_constant(names, a, &first))
        results->of[0].low = names_constant(names, compare_result(opcode, first, second));
    else if (second == 0 && (opcode->condition & ~WHEN_UNORDERED) == (WHEN_LESS | WHEN_GREATER))
        results->of[0].low = nonzero(names, a);
    return results->of[0].low;
}

// Each half of v_pk_mov_b32's result is a word of one source.
static bool evaluate_move_pair(Evaluator *evaluator, const Inst *inst, Results *results) {
    Name halves[2];
    for (unsigned source = 0; source < 2; source++) {
        const Operand *operand = inst_source(inst, source);
        bool high = operand->modifiers & MODIFIER_HIGH;
        uint64_t bits = 0;
        if (inst->control || (operand->modifiers & (MODIFIER_NEG | MODIFIER_NEG_HIGH)))
            return false;
        if (operand->kind == OPERAND_REGISTER)
            halves[source] = read_registers(evaluator, operand->reg + high, 1).low;
        else if (source_constant(&evaluator->code->target, inst, source, &bits) && (!high || !bits))
            halves[source] = names_constant(&evaluator->values->names, (uint32_t)bits);
        else
            return false;
    }
    results->of[0] = (Words){halves[0], halves[1]};
    return true;
}

static bool evaluate_by_meaning(Evaluator *evaluator, const Inst *inst, Fact *fact, Results *results) {
    Meaning meaning = inst_meaning(inst);
    if (meaning == MEANS_MOVE_PAIR)
        return evaluate_move_pair(evaluator, inst, results);
    if (meaning == MEANS_OTHER || !inst_is_plain(inst))
        return false;
    if (meaning == MEANS_COMPARE)
        return inst_unit(inst) == UNIT_SALU && evaluate_scalar_compare(evaluator, inst, results);
    if (!inst->dest_count || !operand_writes(inst->operands) || type_is_16_bit((ValueType)inst->operands[0].type))
        return false;
    if (meaning == MEANS_MOVE)
        return evaluate_copy(evaluator, inst, 0, results);
    if (meaning == MEANS_SELECT) {
        const NameInfo *scc = &evaluator->values->names.info[evaluator_cell(evaluator, REG_SCC)->value];
        return scc->is_constant && evaluate_copy(evaluator, inst, scc->constant ? 0 : 1, results);
    }
    return meaning_is_bitwise(meaning) && evaluate_bitwise(evaluator, inst, fact, results);
}

// Names the results after the opcode and its inputs. False if one of those has no name.
static bool evaluate_uninterpreted(Evaluator *evaluator, const Inst *inst, Results *results) {
    Names *names = &evaluator->values->names;
    uint64_t computation = fingerprint(0, inst->op | (uint64_t)(uint32_t)inst->immediate << 32);
    computation = fingerprint(fingerprint(computation, inst->control), inst->literal);
    unsigned word_count = 0;
    bool writes_scalar = false;
    bool writes_vector = false;
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++) {
        uint64_t part = operand->kind == OPERAND_REGISTER ? 0 : operand->reg;
        if (operand->kind == OPERAND_SPECIAL || operand->count > 2)
            return false;
        if (operand_writes(operand)) {
            word_count += operand->count;
            *(reg_is_vector(operand->reg) ? &writes_vector : &writes_scalar) = true;
        }
        // A lane's result does not depend on which other lanes are active.
        bool is_lane_mask =
            (operand->access & ACCESS_IMPLICIT) && operand->reg == REG_EXEC && !writes_scalar && writes_vector;
        if (operand_reads(operand) && !is_lane_mask) {
            Words words = read_registers(evaluator, operand->reg, operand->count);
            part = (uint64_t)words.high << 32 | words.low;
        }
        if (operand->kind != OPERAND_REGISTER || operand->modifiers)
            computation = fingerprint(computation, UINT64_MAX - ((unsigned)operand->kind << 8 | operand->modifiers));
        computation = fingerprint(computation, part);
    }
    Name first_new = names->count;
    Name name = names_computed(names, computation, word_count);
    bool is_new_compare = name >= first_new && inst_unit(inst) == UNIT_VALU && !writes_vector;
    unsigned next = 0;
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++) {
        if (!operand_writes(operand))
            continue;
        if (next == MAX_RESULTS)
            return false;
        if (is_new_compare && operand->count == names->mask_words &&
            (operand->type == TYPE_MASK || operand->reg == REG_EXEC))
            mask_bound(names, name, evaluator->exec);
        bool tests_result = operand->reg == REG_SCC && inst_has(inst, SETS_SCC_NONZERO) && next == 1;
        results->of[next++] = tests_result ? (Words){nonzero(names, results->of[0]), 0}
                                           : (Words){name, operand->count > 1 ? name + 1 : 0};
        name += operand->count;
    }
    return true;
}

static bool evaluate(Evaluator *evaluator, const Inst *inst, Fact *fact, Results *results) {
    *results = (Results){.origin = NO_REGISTER};
    if (!inst_has(inst, IS_PURE) || inst_has(inst, READS_ALL_LANES | WRITES_ALL_LANES) || inst->form)
        return false;
    if (evaluate_by_meaning(evaluator, inst, fact, results))
        return true;
    *results = (Results){.origin = NO_REGISTER};
    return evaluate_uninterpreted(evaluator, inst, results);
}

static bool registers_hold(const Evaluator *evaluator, unsigned reg, unsigned count, Words words) {
    for (unsigned word = 0; word < count; word++) {
        const Cell *cell = evaluator_cell(evaluator, reg + word);
        if (cell->value != (word ? words.high : words.low) || !evaluator_covers(evaluator, cell))
            return false;
    }
    return true;
}

static bool may_be_origin(unsigned reg) {
    return reg_is_plain_scalar(reg) || reg_is_exec(reg) || (reg_is_vector(reg) && reg < REG_COUNT - 1);
}

// Remembers the destination as a place of its value, unless an older one still is; returns that one.
static unsigned find_holder(Evaluator *evaluator, const Operand *dest, Words words) {
    NameInfo *info = &evaluator->values->names.info[words.low];
    if (reg_is_vector(info->holder) == reg_is_vector(dest->reg) && may_be_origin(info->holder) &&
        registers_hold(evaluator, info->holder, dest->count, words))
        return info->holder;
    info->holder = dest->reg;
    return NO_REGISTER;
}

static void write_results(Evaluator *evaluator, uint32_t index, const Inst *inst, const Results *results, Fact *fact) {
    bool moves_exec = false;
    unsigned next = 0;
    // A destination's lanes are those from before the instruction, even if it also writes EXEC.
    for (unsigned position = 0; position < inst->operand_count; position++) {
        const Operand *operand = &inst->operands[position];
        if (!operand_writes(operand))
            continue;
        Words words = results && is_tracked(operand->reg) ? results->of[next] : (Words){0};
        next++;
        if (words.low && (evaluator->wanted & WANT_HELD) &&
            registers_hold(evaluator, operand->reg, operand->count, words)) {
            fact->held |= (uint16_t)(1U << position);
            continue;
        }
        if (words.low && position == 0 && inst->dest_count && !inst_has(inst, IS_SAVEEXEC)) {
            unsigned holder = find_holder(evaluator, operand, words);
            fact->origin = (uint16_t)(may_be_origin(results->origin) ? results->origin : holder);
        }
        Cell *cells = evaluator_cell(evaluator, operand->reg);
        bool is_whole = !(operand->access & ACCESS_PARTIAL) && !inst_has(inst, WRITES_ALL_LANES);
        Name lanes = reg_is_vector(operand->reg) ? evaluator->exec : NAME_ONES;
        for (unsigned word = 0; word < operand->count; word++)
            cells[word] = is_whole ? (Cell){word ? words.high : words.low, lanes, index} : UNKNOWN_CELL;
        moves_exec |= reg_is_exec(operand->reg);
    }
    if (moves_exec)
        evaluator_name_exec(evaluator);
}

static void step_pair(Evaluator *evaluator, uint32_t index, const Inst *pair) {
    Inst halves[2];
    Results results[2];
    bool known[2];
    Fact of_half = {0};
    inst_split(&evaluator->code->target, pair, halves);
    for (unsigned half = 0; half < 2; half++)
        known[half] = evaluate(evaluator, &halves[half], &of_half, &results[half]);
    for (unsigned half = 0; half < 2; half++) {
        of_half.held = 0;
        write_results(evaluator, index, &halves[half], known[half] ? &results[half] : NULL, &of_half);
        for (unsigned position = 0; position < pair->dest_count && (of_half.held & 1); position++)
            if (pair->operands[position].reg == halves[half].operands[0].reg)
                evaluator->values->facts[index].held |= (uint16_t)(1U << position);
    }
}

static Insight judge_branch(Evaluator *evaluator, Condition condition) {
    const NameInfo *info = evaluator->values->names.info;
    Name tested = NAME_UNKNOWN;
    if (condition == WHEN_SCC0 || condition == WHEN_SCC1) {
        tested = evaluator_cell(evaluator, REG_SCC)->value;
    } else if (condition == WHEN_VCCZ || condition == WHEN_VCCNZ) {
        tested = evaluator_mask(evaluator, REG_VCC);
        info = evaluator->values->names.info;
        if (!info[tested].is_constant && tested == evaluator->exec)
            return INSIGHT_VCC_IS_EXEC;
    }
    if (!info[tested].is_constant)
        return INSIGHT_NONE;
    bool on_zero = condition == WHEN_SCC0 || condition == WHEN_VCCZ;
    return on_zero == (tested == NAME_ZERO) ? INSIGHT_TAKEN : INSIGHT_NOT_TAKEN;
}

// A call or an indexed instruction may write registers that it does not name.
static void step_opaque(Evaluator *evaluator, uint32_t index) {
    const Inst *inst = &evaluator->code->insts[index];
    const Slots *slots = evaluator->values->slots;
    bool keeps_scalars = evaluator->code->sites[index].flow != FLOW_CALL && !inst_has(inst, INDEXES_SGPRS);
    evaluator_forget(evaluator, keeps_scalars ? slots->first_vgpr : 0, slots->count);
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++)
        if (operand_writes(operand))
            evaluator_forget(evaluator, slots->of[operand->reg], slots->of[operand->reg] + (unsigned)operand->count);
    evaluator_name_exec(evaluator);
}

void evaluator_step(Evaluator *evaluator, uint32_t index) {
    const Inst *inst = &evaluator->code->insts[index];
    const Site *site = &evaluator->code->sites[index];
    Fact *fact = &evaluator->values->facts[index];
    *fact = (Fact){evaluator->exec, (uint32_t)evaluator->values->substitutes.count, NO_INDEX, NO_REGISTER, 0, 0, 0, 0};
    if (site->flow == FLOW_CALL || (site->flags & SITE_INDEXED) || inst_has(inst, INDEXES_SGPRS | INDEXES_VGPRS)) {
        step_opaque(evaluator, index);
        return;
    }
    if (site->flow == FLOW_BRANCH)
        fact->insight = (uint8_t)judge_branch(evaluator, (Condition)inst_opcode(inst)->condition);
    if (!inst->operand_count)
        return;
    // The literals of an address computation change with the layout, and the linker's are not there yet.
    bool is_fixed = site->flags & (SITE_PC_RELATIVE | SITE_RELOCATED);
    if (!is_fixed && site->flow == FLOW_NEXT)
        evaluator_find_substitutes(evaluator, index);
    Results results;
    if (!is_fixed && (inst->form & FORM_DUAL))
        step_pair(evaluator, index, inst);
    else
        write_results(evaluator, index, inst, !is_fixed && evaluate(evaluator, inst, fact, &results) ? &results : NULL,
                      fact);
}
