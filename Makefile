BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3

WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -I. -Iinclude -pthread $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LIBS = -ldw -lelf -lmsgpackc -lzstd -lz -lmd -ljansson -lsupc++ -pthread

ROOMS = base isa elf decode encode analysis verify rewrite audit api
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
CORE = $(BUILD)/libcore.a
SUPPORT = $(BUILD)/libsupport.a
TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*_test.c))
TOOLS = $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

all: $(BUILD)/gcnrewrite

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(CORE): $(call objects,$(ROOMS))
$(SUPPORT): $(call objects,tests/support tests/wave)
$(CORE) $(SUPPORT):
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/gcnrewrite: $(call objects,cli) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

$(BUILD)/tools/%: $(BUILD)/obj/tests/tools/%.o $(SUPPORT) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

# Each may add prerequisites to `test-programs`, and targets of its own.
-include tests/fuzz/fuzz.mk tests/wave/wave.mk tests/llvm/llvm.mk bench/bench.mk

test-programs: all $(TESTS) $(TOOLS)

test: test-programs
	set -e; for each in $(TESTS); do BUILD=$(BUILD) $$each; done
	BUILD=$(BUILD) $(PYTHON) -m unittest discover -s tests -p '*_test.py'

clean:
	rm -rf $(BUILD)

.PHONY: all test test-programs clean
.SECONDARY:
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
