# `make sanitize` runs the tests under AddressSanitizer, LeakSanitizer and UBSan, and those with threads under
# ThreadSanitizer. THC runs on the host back end; for its kernels there is NVIDIA's compute-sanitizer.
SANITIZED = THC_BACKEND=host $(MAKE) BUILD=$(BUILD)/$@ KERNEL_OBJ=$(KERNEL_OBJ) CFLAGS="-O1 -D'target_clones(...)='" CC='$(CC) -g1 $(1)'

.PHONY: sanitize sanitize-memory sanitize-threads
sanitize: sanitize-memory sanitize-threads
sanitize-memory sanitize-threads coverage: all

sanitize-memory: export ASAN_OPTIONS = allocator_may_return_null=1
sanitize-memory: export UBSAN_OPTIONS = print_stacktrace=1:halt_on_error=1
sanitize-memory:
	+@$(call SANITIZED,-fsanitize=address -fsanitize=undefined) test-suites

# ThreadSanitizer cannot see into OpenMP's runtime, so each op keeps to its caller's thread.
THREADED_PROGRAMS := $(addprefix $(BUILD)/sanitize-threads/test/,TH $(if $(HAS_THC),THC))
THREADED_TESTS = $(sort $(basename $(notdir $(shell grep -l 'TEST.*thread' test/TH/* test/THC/* test/generic/*))))
sanitize-threads: export TSAN_OPTIONS = allocator_may_return_null=1:halt_on_error=1
sanitize-threads:
	+@$(call SANITIZED,-fsanitize=thread) TESTS='$(THREADED_TESTS)' $(THREADED_PROGRAMS)
	@for program in $(THREADED_PROGRAMS); do \
		THC_BACKEND=host OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $$program thread || exit; done

# `make sanitize-gpu` runs the tests of THC and THX under each of NVIDIA's checkers, in shards, and fails on any report.
CHECKERS ?= memcheck initcheck racecheck synccheck
CHECKER_SHARDS ?= 12
CHECKED := $(foreach checker,$(CHECKERS),$(foreach program,THC THX,$(addprefix $(checker)/$(program)/,$(shell seq $(CHECKER_SHARDS)))))
# Some tests make CUDA calls fail on purpose.
CHECKER_FLAGS := --error-exitcode 1 --report-api-errors no --suppressions test/checker_suppressions.xml
# A checker waits in copies and grows the process's heap, and these two tests assert that nothing does.
UNCHECKABLE := asynchronous_copies_do_not_wait|leaves_host_and_device_memory_flat

# Without the cache each tensor is an allocation of its own, with bounds and unwritten bytes that a checker can see.
.PHONY: sanitize-gpu $(CHECKED)
sanitize-gpu: $(CHECKED)
$(CHECKED): part = $(word $(1),$(subst /, ,$@))
$(CHECKED): $(BUILD)/test/THC $(BUILD)/test/THX
	@THC_BACKEND=cuda THC_CACHING_ALLOCATOR=0 compute-sanitizer --tool $(call part,1) $(CHECKER_FLAGS) \
		$(BUILD)/test/$(call part,2) --except '$(UNCHECKABLE)' --shard $(call part,3)/$(CHECKER_SHARDS)
