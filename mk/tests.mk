# One test program for each library. `make test TESTS='index copy'` builds and runs only the files of those names.
TESTS = *
test_files = $(foreach name,$(TESTS),$(foreach pattern,$(1),$(subst %,$(name),$(pattern))))
TEST_SUPPORT := $(filter-out %/instantiate.c,$(wildcard test/support/*.c))
TEST_FLAGS := -std=c11 -D_GNU_SOURCE -O1 -fno-strict-aliasing -pthread $(WARNINGS) $(NO_CLOBBER_WARNING) -Itest $(INCLUDES)
TEST_LIBS = -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lTH $(shell pkg-config --libs check) -lm

# $(call test_program,library,IN_THC,compiler flags,libraries,sources other than its own folder)
define test_program
$(OBJ)/$(1)/test/generic/%.c.o: test/generic/%.c
	$$(call compile,$$(CC) $$(TEST_FLAGS) $(3) -DIN_THC=$(2) -DGENERIC='"$$<"',test/support/instantiate.c)
$(OBJ)/$(1)/test/%.c.o: test/%.c
	$$(call compile,$$(CC) $$(TEST_FLAGS) $(3) -DIN_THC=$(2),$$<)
$(BUILD)/test/$(1): $(call objects,$(1)/,$(TEST_SUPPORT) $(5) $(call test_files,test/$(1)/%.c test/$(1)/%.cu)) \
		$(BUILD)/lib/lib$(1).so FORCE | $(BUILD)/test/de_DE
	@mkdir -p $$(@D)
	@$$(CC) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) $(4) $$(TEST_LIBS)
endef
$(eval $(call test_program,TH,0,,,$(call test_files,test/generic/%.c)))
$(eval $(call test_program,THC,1,$$(CUDA_INCLUDES),-lTHC $$(CUDA_LIBS) -lstdc++,$(call test_files,test/generic/%.c)))

# Kernels are generated and cached without a GPU too, but only private functions reach that.
$(BUILD)/test/THC: $(OBJ)/THC/embedded.c.o $(call objects,,$(addprefix lib/THC/libraries/,chain_source.c kernel_cache.c nvrtc.c) \
	$(addprefix lib/THC/runtime/,loader.c locks.c) $(addprefix lib/core/,base/status.c base/type.c base/view.c formulas/formula.c))
test test-%: export THC_KERNEL_CACHE ?= $(abspath $(BUILD))/kernel-cache

$(OBJ)/THC/test/%.cu.o: test/%.cu
	$(call compile,$(NVCC) $(NVCC_FLAGS) -Itest -Iinclude/THC -DIN_THC=1,$<)

$(OBJ)/TH/test/TH/hosts.c.o: TEST_FLAGS += -fopenmp

$(BUILD)/test/de_DE:
	@mkdir -p $(@D) && localedef -i de_DE -f ISO-8859-1 $@

TEST_PROGRAMS := $(LIBRARIES:$(BUILD)/lib/lib%.so=$(BUILD)/test/%)
.PHONY: test test-suites test-small-stacks test-programs FORCE
test-programs: all $(TEST_PROGRAMS)
test: test-suites
test-suites: test-programs
	@printf '%s\n' $(TEST_PROGRAMS) | xargs -P $(or $(SUITES_AT_ONCE),1) -n 1 env

# More devices than may be peers, and then none that may. The first test needs a process of its own.
PRETEND_DEVICES = THC_BACKEND=host THC_HOST_DEVICES=4 THC_HOST_PEERS=$(1) $(BUILD)/test/THC
.PHONY: test-several-devices
test: $(if $(and $(filter 1,$(CUDA)),$(filter * several_devices,$(TESTS))),test-several-devices)
test-several-devices: all $(BUILD)/test/THC
	@$(call PRETEND_DEVICES,2) gets_no_context
	@$(foreach peers,2 0,$(call PRETEND_DEVICES,$(peers)) several_devices/ --except gets_no_context &&) true

# The stack that docs/reliability.md says is enough for every op.
test-small-stacks: test-programs
	@for program in $(TEST_PROGRAMS); do $$program --stack 256 || exit; done

# The kernels of a CPU without AVX2, and, where AVX-512 would hide them, those for AVX2. libTH is only linked again; a copy
# of the test program finds it by their places.
PLAIN_CPU := $(BUILD)/plain-cpu
$(OBJ)/test/plain_cpu.c.o: test/plain_cpu.c
	$(call compile,$(CC) $(C_FLAGS),$<)
$(PLAIN_CPU)/lib/libTH.so: $(COMMON_OBJECTS) $(TH_OBJECTS) $(OBJ)/test/plain_cpu.c.o mk/exports.map $(OBJ)/LINK_SETTINGS
	@mkdir -p $(@D) && echo "  link $@"
	@$(LINK_SHARED)
.PHONY: test-plain-cpu
test-plain-cpu: $(PLAIN_CPU)/lib/libTH.so $(BUILD)/test/TH
	@mkdir -p $(PLAIN_CPU)/test && cp $(BUILD)/test/TH $(PLAIN_CPU)/test
	@$(PLAIN_CPU)/test/TH --except '^(file|general|hosts|lapack|mapping|raw_lapack|storage|t7.*|tensor|view)/'
	@! grep -qw avx512f /proc/cpuinfo || FIND_AVX2=1 $(PLAIN_CPU)/test/TH '^[a-z_]*(blas|product|conv|copy|attention|pool|reduc)[a-z_]*/'

.PHONY: test-build
test: $(if $(filter * build,$(TESTS)),test-build)
test-build:
	@PYTHON='$(PYTHON)' test/build.sh
