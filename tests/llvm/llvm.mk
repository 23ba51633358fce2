# Tests that link LLVM's machine-code layer, as a witness from outside. `make sweep` varies every bit of every opcode.

LLVM_CONFIG ?= llvm-config-22
LLVM_TESTS = $(patsubst tests/llvm/%_test.c,%,$(wildcard tests/llvm/*_test.c))

$(BUILD)/obj/tests/llvm/witness.o: tests/llvm/witness.cpp tests/llvm/witness.h | $(PACKAGES_FIRST)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O1 -Wall -Wextra -fno-rtti -I. -isystem $$($(LLVM_CONFIG) --includedir) $(CPPFLAGS) -c $< -o $@

$(LLVM_TESTS:%=$(BUILD)/tests/llvm/%_test): $(BUILD)/tests/llvm/%: $(BUILD)/obj/tests/llvm/%.o \
    $(BUILD)/obj/tests/llvm/witness.o $(SUPPORT) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(SUPPORT) $(CORE) \
	    $$($(LLVM_CONFIG) --ldflags --libs) -lstdc++ $(LIBS) -lcmocka -o $@

$(BUILD)/tests/llvm/sweep_test: $(BUILD)/obj/tests/llvm/differences.o

$(LLVM_TESTS:%=run-%): run-%: $(BUILD)/tests/llvm/%_test
	$<

sweep: $(BUILD)/tests/llvm/sweep_test $(BUILD)/tests/llvm/assembler_test
	set -e; for each in $^; do SWEEP_EVERYTHING=1 $$each; done

test: $(LLVM_TESTS:%=run-%)

.PHONY: sweep $(LLVM_TESTS:%=run-%)
