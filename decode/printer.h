// What the files that print instructions share. Each function writes at `at` and returns where it stopped.
#ifndef DECODE_PRINTER_H
#define DECODE_PRINTER_H

#include <string.h>

#include "isa/operands.h"

typedef struct Printer {
    const Target *target;
    const Inst *inst;
    const Format *format;
    const char *label;
    unsigned banks; // see print_banked_inst
} Printer;

static inline uint32_t control(const Printer *printer, Control field) {
    return format_control(printer->format, printer->inst->control, field);
}

static inline char *put_text(char *at, const char *text) {
    size_t length = strlen(text);
    memcpy(at, text, length + 1);
    return at + length;
}

static inline char *put_flag(char *at, const Printer *printer, Control field, const char *text) {
    return control(printer, field) ? put_text(at, text) : at;
}

char *put_long_decimal(char *at, uint32_t value);

static inline char *put_decimal(char *at, uint32_t value) {
    if (value >= 100)
        return put_long_decimal(at, value);
    *at = (char)('0' + value / 10);
    at += value >= 10;
    *at = (char)('0' + value % 10);
    return at + 1;
}

char *put_signed(char *at, int32_t value);
char *put_hex(char *at, uint64_t value);

// `name` and the value, unless that is 0.
static inline char *put_setting(char *at, const char *name, uint32_t value) {
    return value ? put_decimal(put_text(at, name), value) : at;
}

// " op_sel:[0,1,0]", from the lowest bit up.
char *put_bit_list(char *at, const char *name, unsigned bits, unsigned count);

char *put_registers(char *at, unsigned reg, unsigned count);

// An operand without modifiers.
char *put_operand(char *at, const Printer *printer, const Slot *slot, const Operand *operand);

// Each of these writes what follows the mnemonic.
char *put_scalar(char *at, const Printer *printer);
char *put_vector(char *at, const Printer *printer);
char *put_memory(char *at, const Printer *printer);

// A whole pair, mnemonics included.
char *put_dual(char *at, const Printer *printer);

char *put_attribute(char *at, const Printer *printer);

#endif
