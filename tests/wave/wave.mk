# The executor's loops over lanes are several times as fast with this machine's vector instructions.
WAVE_CFLAGS ?= -O3 -march=native
$(patsubst %,$(BUILD)/obj/tests/wave/%.o,alu exact memory operands): ALL_CFLAGS += $(WAVE_CFLAGS)

# tests/wave/unchecked.c can stand between the rewriter and the checker.
$(BUILD)/tests/random_test $(BUILD)/tools/random_programs $(BUILD)/tools/execute: \
    private LIBS += -Wl,--wrap=verify_function

PROGRAMS ?= 100000
SEED ?= 0

fuzz: fuzz-programs

fuzz-programs: $(BUILD)/tools/random_programs
	$< $(PROGRAMS) $(SEED)

.PHONY: fuzz fuzz-programs
