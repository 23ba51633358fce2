// Numbers the registers that a function names without gaps, so that a state for each block stays small.
#ifndef ANALYSIS_SLOTS_H
#define ANALYSIS_SLOTS_H

#include "isa/code.h"

// Slots rise with register numbers, so an operand's registers have neighbouring slots. Those not named share slot 0.
typedef struct Slots {
    uint16_t of[REG_COUNT];
    uint16_t count, first_vgpr, first_agpr;
    RegSet named, written;
} Slots;

// EXEC, VCC and SCC always have a slot.
void slots_assign(const Code *code, Slots *slots);

#endif
