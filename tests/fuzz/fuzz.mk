# make libfuzzer          runs each libFuzzer target for FUZZ_SECONDS, under ASan and UBSan; libfuzzer-NAME runs one
# The tests run the same targets briefly, with replay.c in libFuzzer's place.

FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang-22
FUZZERS = instructions object bundles dwarf pipeline
FUZZ_BUILD = $(BUILD)/libfuzzer
FUZZ_CFLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_SHARED = $(addprefix $(BUILD)/obj/tests/,fuzz/fuzz.o support/random_patches.o) $(CORE)

test-programs: $(FUZZERS:%=$(BUILD)/replay/%)

$(BUILD)/replay/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/replay.o $(FUZZ_SHARED)
	$(link_test)

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_SHARED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

libfuzzer-programs:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)' $(FUZZERS:%=$(FUZZ_BUILD)/fuzzers/%)
	PYTHONPATH=tests $(PYTHON) tests/fuzz/seeds.py $(FUZZ_BUILD)/corpus

libfuzzer: $(FUZZERS:%=libfuzzer-%)

$(FUZZERS:%=libfuzzer-%): libfuzzer-%: libfuzzer-programs
	$(FUZZ_BUILD)/fuzzers/$* $(FUZZ_BUILD)/corpus/$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
	    -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*-

.PHONY: libfuzzer libfuzzer-programs $(FUZZERS:%=libfuzzer-%)
