#include "analysis/wait_counts.h"

#include <string.h>

// Where a counter lies in a wait's 16 bits. vmcnt grew by two bits at the far end.
typedef struct CountField {
    uint8_t counter; // Counter
    uint16_t bits;
} CountField;

typedef struct WaitLayout {
    CountField fields[3];
    unsigned count;
} WaitLayout;

static const struct {
    const char *old_name, *name;
    Family since;
    uint8_t capacity;
    OpcodeId old_wait, wait;
} counters[COUNTER_COUNT] = {
    [COUNTER_LOAD] = {"vmcnt", "loadcnt", GFX6, 63, OP_s_waitcnt_vmcnt, OP_s_wait_loadcnt},
    [COUNTER_STORE] = {"vscnt", "storecnt", GFX10_1, 63, OP_s_waitcnt_vscnt, OP_s_wait_storecnt},
    [COUNTER_LDS] = {"lgkmcnt", "dscnt", GFX6, 63, OP_s_waitcnt_lgkmcnt, OP_s_wait_dscnt},
    [COUNTER_EXPORT] = {"expcnt", "expcnt", GFX6, 7, OP_s_waitcnt_expcnt, OP_s_wait_expcnt},
    [COUNTER_SAMPLE] = {"samplecnt", "samplecnt", GFX12, 63, OP_none, OP_s_wait_samplecnt},
    [COUNTER_BVH] = {"bvhcnt", "bvhcnt", GFX12, 7, OP_none, OP_s_wait_bvhcnt},
    [COUNTER_SCALAR] = {"kmcnt", "kmcnt", GFX12, 31, OP_none, OP_s_wait_kmcnt},
    [COUNTER_TRANSLATE] = {"xcnt", "xcnt", GFX12_5, 63, OP_none, OP_s_wait_xcnt},
    [COUNTER_ASYNC] = {"asynccnt", "asynccnt", GFX12_5, 63, OP_none, OP_s_wait_asynccnt},
    [COUNTER_TENSOR] = {"tensorcnt", "tensorcnt", GFX12_5, 63, OP_none, OP_s_wait_tensorcnt},
};

unsigned counter_capacity(const Target *target, Counter counter) {
    if (target->family < counters[counter].since)
        return 0;
    if ((counter == COUNTER_LOAD && target->family < GFX9) || (counter == COUNTER_LDS && target->family < GFX10_1))
        return 15;
    if (target->family == GFX12_5 && (counter == COUNTER_EXPORT || counter == COUNTER_SAMPLE || counter == COUNTER_BVH))
        return 0;
    return counters[counter].capacity;
}

const char *counter_name(const Target *target, Counter counter) {
    return target->family < GFX12 ? counters[counter].old_name : counters[counter].name;
}

static WaitLayout layout_of(const Target *target, OpcodeId op) {
    if (op == OP_s_waitcnt && target->family >= GFX11)
        return (WaitLayout){{{COUNTER_LOAD, 0xfc00}, {COUNTER_EXPORT, 0x0007}, {COUNTER_LDS, 0x03f0}}, 3};
    if (op == OP_s_waitcnt)
        return (WaitLayout){{{COUNTER_LOAD, target->family < GFX9 ? 0x000f : 0xc00f},
                             {COUNTER_EXPORT, 0x0070},
                             {COUNTER_LDS, target->family < GFX10_1 ? 0x0f00 : 0x3f00}},
                            3};
    if (op == OP_s_wait_loadcnt_dscnt || op == OP_s_wait_storecnt_dscnt)
        return (WaitLayout){
            {{op == OP_s_wait_loadcnt_dscnt ? COUNTER_LOAD : COUNTER_STORE, 0x3f00}, {COUNTER_LDS, 0x003f}}, 2};
    for (uint8_t counter = 0; counter < COUNTER_COUNT; counter++)
        if (op == counters[counter].wait || op == counters[counter].old_wait)
            return (WaitLayout){{{counter, counters[counter].capacity}}, 1};
    return (WaitLayout){0};
}

// A field is one or two runs of bits.
static unsigned low_run(unsigned bits) { return bits & ~(bits + (bits & -bits)); }

static unsigned field_value(unsigned word, unsigned bits) {
    unsigned low = low_run(bits), high = bits ^ low;
    unsigned value = (word & low) >> __builtin_ctz(low);
    return high ? value | (word & high) >> __builtin_ctz(high) << __builtin_popcount(low) : value;
}

static unsigned field_bits(unsigned value, unsigned bits) {
    unsigned low = low_run(bits), high = bits ^ low;
    unsigned word = value << __builtin_ctz(low) & low;
    return high ? word | (value >> __builtin_popcount(low) << __builtin_ctz(high) & high) : word;
}

WaitCounts wait_counts_any(void) {
    WaitCounts counts;
    memset(&counts, ANY_COUNT, sizeof counts);
    return counts;
}

static void ask(const Target *target, WaitCounts *counts, Counter counter, unsigned count) {
    if (count < counter_capacity(target, counter))
        counts->of[counter] = (uint8_t)count;
}

// s_wait_idle, and gfx12's s_waitcnt, which ignores its operand.
static bool waits_for_all(const Target *target, const Inst *wait) {
    return (wait->op == OP_s_waitcnt && target->family >= GFX12) || !layout_of(target, wait->op).count;
}

WaitCounts wait_counts(const Target *target, const Inst *inst) {
    WaitCounts counts = wait_counts_any();
    if (inst_has(inst, IS_INTERPOLATION) && inst_unit(inst) == UNIT_VALU && target->family >= GFX11)
        ask(target, &counts, COUNTER_EXPORT, inst_control(target, inst, CONTROL_WAIT_EXP));
    if (inst_meaning(inst) != MEANS_WAIT)
        return counts;
    WaitLayout layout = layout_of(target, inst->op);
    for (const CountField *field = layout.fields; field < layout.fields + layout.count; field++)
        ask(target, &counts, field->counter, field_value((unsigned)inst->immediate, field->bits));
    if (waits_for_all(target, inst))
        for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
            ask(target, &counts, counter, 0);
    return counts;
}

bool wait_is_exact(const Target *target, const Inst *wait) {
    if (inst_meaning(wait) != MEANS_WAIT)
        return true;
    for (unsigned index = 0; index < wait->operand_count; index++)
        if (wait->operands[index].kind == OPERAND_REGISTER)
            return false;
    WaitLayout layout = layout_of(target, wait->op);
    bool overflows = layout.count == 1 && ((unsigned)wait->immediate & 0xffff) > layout.fields[0].bits;
    return !overflows && !waits_for_all(target, wait);
}

bool wait_set_counts(const Target *target, Inst *inst, WaitCounts counts) {
    if (inst_meaning(inst) != MEANS_WAIT || !wait_is_exact(target, inst))
        return false;
    WaitLayout layout = layout_of(target, inst->op);
    unsigned word = (unsigned)inst->immediate & 0xffff;
    for (const CountField *field = layout.fields; field < layout.fields + layout.count; field++) {
        unsigned capacity = counter_capacity(target, field->counter), count = counts.of[field->counter];
        word = (word & ~(unsigned)field->bits) | field_bits(count < capacity ? count : capacity, field->bits);
        counts.of[field->counter] = ANY_COUNT;
    }
    if (wait_counts_weaker(wait_counts_any(), counts) != COUNTER_COUNT)
        return false;
    inst->immediate = (int32_t)word;
    return true;
}
