# The executor's loops over lanes are several times as fast with this machine's vector instructions.
WAVE_CFLAGS ?= -O3 -march=native
$(patsubst %,$(BUILD)/obj/tests/wave/%.o,alu exact memory operands): ALL_CFLAGS += $(WAVE_CFLAGS)

PROGRAMS ?= 100000
SEED ?= 0

fuzz: fuzz-programs

fuzz-programs: $(BUILD)/tools/random_programs
	$< $(PROGRAMS) $(SEED)

.PHONY: fuzz fuzz-programs
