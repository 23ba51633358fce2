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

# The rewriter again, with each condition of its rules, its gate and the analyses behind them made switchable.
SABOTAGED = $(filter-out $(patsubst %,rewrite/%.c,function journal rewrite rules pipeline align delays stale),$(wildcard rewrite/*.c)) \
    $(wildcard $(patsubst %,analysis/%.c,evaluate interpret liveness names substitutes values waits set_inactive))
SABOTAGE_PROGRAMS ?= 400

$(BUILD)/sabotaged/%.o: %.c $(BUILD)/obj/%.o tests/sabotage/instrument.py tests/sabotage/guard.h
	@mkdir -p $(@D)
	$(PYTHON) tests/sabotage/instrument.py $< > $(@:.o=.c)
	$(CC) $(ALL_CFLAGS) -w -c $(@:.o=.c) -o $@

$(BUILD)/sabotage: $(BUILD)/obj/tests/sabotage/main.o $(SABOTAGED:%.c=$(BUILD)/sabotaged/%.o) $(SUPPORT) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -Wl,--wrap=verify_function -lcmocka -o $@

sabotage: $(BUILD)/sabotage
	$< $(SABOTAGE_PROGRAMS)

.PHONY: fuzz fuzz-programs sabotage
