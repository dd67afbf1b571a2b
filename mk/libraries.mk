# libTH and libTHC. Sources are found by folder; docs/architecture.md says what belongs in each.
objects = $(patsubst %,$(OBJ)/$(1)%.o,$(wildcard $(2)))
THC_GENERIC := $(filter-out %/instantiate.c,$(wildcard lib/THC/generic/*.c))
SHARED_GENERIC := $(filter-out lib/THC/generic/cuda_%,$(THC_GENERIC))

# Both libraries link the core and the CPU kernels, so neither exports a private name for the other.
COMMON_OBJECTS := $(call objects,,lib/core/*/*.c lib/TH/kernels/*.c lib/flavour/table.c)
TH_OBJECTS := $(call objects,,lib/TH/*.c lib/TH/files/*.c lib/TH/group/group.c lib/flavour/TH.c) $(call objects,TH/,$(SHARED_GENERIC) lib/TH/generic/*.c)
# nvcc spends a second or two on CUDA's headers, so most files are compiled together with others, in a unit that includes them.
UNITS := $(wildcard lib/THC/kernels/units/*.cu)
IN_UNITS := $(shell sed -n 's|^.include "\(.*\)"|lib/\1|p' $(UNITS))
KERNELS := $(UNITS) $(filter-out $(IN_UNITS),$(wildcard lib/THC/kernels/*.cu))
THC_OBJECTS := $(KERNELS:%=$(KERNEL_OBJ)/%.o) $(OBJ)/THC/functions.o $(OBJ)/THC/embedded.c.o
THC_FLAVOUR := $(OBJ)/lib/flavour/THC.c.o

LIBRARIES := $(BUILD)/lib/libTH.so $(if $(filter 1,$(CUDA)),$(BUILD)/lib/libTHC.so)
HEADERS := $(addprefix $(BUILD)/,$(shell find include/TH $(if $(filter 1,$(CUDA)),include/THC) -type f))

.PHONY: all kernels
kernels: $(KERNELS:%=$(KERNEL_OBJ)/%.o)
all: $(LIBRARIES) $(HEADERS)

$(BUILD)/include/%: include/%
	@mkdir -p $(@D) && cp $< $@

$(OBJ)/lib/%.c.o: lib/%.c
	$(call compile,$(CC) $(C_FLAGS) $(BLAS_FLAGS) $(CFLAGS) $(EXTRA_FLAGS) $(PRECOMPILED),$<)
$(OBJ)/lib/THC/%.c.o %/lib/flavour/THC.c.o: EXTRA_FLAGS = $(CUDA_INCLUDES)
# GCC's vectoriser may pass a value through an MMX register and leave it in use, which turns a caller's long doubles to NaN.
# An x86 reorders instructions for itself, so scheduling them only slows the build.
X86_KERNEL_FLAGS := -mno-mmx -fno-schedule-insns2
IS_X86 := $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null))
KERNEL_FLAGS := -ftree-vectorize $(if $(IS_CLANG),,-fvect-cost-model=dynamic $(if $(IS_X86),$(X86_KERNEL_FLAGS)))
$(OBJ)/lib/TH/kernels/%.c.o: EXTRA_FLAGS = $(KERNEL_FLAGS)
INTRINSIC_KERNELS := $(shell grep -lE 'kernels/(avx2|avx512|lanes|pairs)\.h' lib/TH/kernels/*.c)
$(if $(IS_X86),$(eval $(call precompile,intrinsics,immintrin.h,$$(CFLAGS) $$(KERNEL_FLAGS),$(call objects,,$(INTRINSIC_KERNELS)))))
# These spend their time on polynomials and sums of products, which a fused multiply-add makes faster and more exact.
FUSING_KERNELS := attention batch_norm cross_entropy exponential_map logsumexp panel_attention slices small_product
$(FUSING_KERNELS:%=$(OBJ)/lib/TH/kernels/%.c.o): private C_FLAGS += -ffp-contract=fast
# These keep sums in arrays of a few vectors, which are registers only once the loops over them are unrolled.
LANE_KERNELS := batch_norm normalize panel_attention slices
$(LANE_KERNELS:%=$(OBJ)/lib/TH/kernels/%.c.o): private C_FLAGS += $(if $(IS_CLANG),,-fpeel-loops)
# Two vectors a turn keep more loads in flight. Clang does so unasked.
$(OBJ)/lib/TH/kernels/map.c.o: private C_FLAGS += $(if $(IS_CLANG),,-funroll-loops --param max-unroll-times=2)

TH_GENERIC_FLAGS = $(BLAS_FLAGS) $(CFLAGS) $(GLUE_FLAGS) -DIN_THC=0
THC_GENERIC_FLAGS = $(CUDA_INCLUDES) $(CFLAGS) $(GLUE_FLAGS) -DIN_THC=1
$(OBJ)/TH/lib/%.c.o: lib/%.c
	$(call compile,$(CC) $(C_FLAGS) $(TH_GENERIC_FLAGS) $(PRECOMPILED) -DGENERIC='"$<"',lib/THC/generic/instantiate.c)
$(OBJ)/THC/lib/%.c.o: lib/%.c
	$(call compile,$(CC) $(C_FLAGS) $(THC_GENERIC_FLAGS) $(PRECOMPILED) -DGENERIC='"$<"',lib/THC/generic/instantiate.c)
$(eval $(call precompile,TH,THC/generic/generic.h,$$(TH_GENERIC_FLAGS),$(call objects,TH/,$(SHARED_GENERIC) lib/TH/generic/*.c)))
$(eval $(call precompile,THC,THC/generic/generic.h,$$(THC_GENERIC_FLAGS),$(call objects,THC/,$(THC_GENERIC))))

$(KERNEL_OBJ)/lib/%.cu.o: lib/%.cu
	$(call compile,$(NVCC) $(NVCC_FLAGS) -Xcompiler -fno-exceptions,$<)
$(KERNEL_OBJ)/lib/THC/kernels/units/basics.cu.o: NVCC_FLAGS += -DTHC_PTX_ARCH=$(lastword $(CUDA_ARCH))

# What generated kernels include, as text in the library. They get the other headers that those name as empty ones.
EMBEDDED := $(wildcard lib/THC/kernels/chain_*.cuh lib/core/formulas/arithmetic*.h) \
	$(addprefix lib/core/,formulas/convert.h formulas/formula.h formulas/pointwise.def base/half.h base/type.h base/type_table.h base/types.def) \
	$(patsubst %,include/TH/TH%.h,Flavour Formula Math Type GenerateOne $(patsubst %,Generate%Type,Byte Char Short Int Long Float Double))
NOT_EMBEDDED := stdint.h string.h core/base/status.h THGeneral.h TH/THGenerateAllTypes.h
$(BUILD)/generated/embedded.c: $(EMBEDDED) mk/embed.awk mk/libraries.mk
	@mkdir -p $(@D) && awk -v empty='$(NOT_EMBEDDED)' -f mk/embed.awk $(sort $(EMBEDDED)) > $@
$(OBJ)/THC/embedded.c.o: $(BUILD)/generated/embedded.c
	$(call compile,$(CC) $(C_FLAGS) $(CFLAGS),$<)

# THC's C code as one object, in which each THCuda{Tensor,Storage}_f is also called THCudaFloat{Tensor,Storage}_f, unless
# lib/THC/runtime/haskell.c defines that name.
FLOAT_ALIASES = $$2 == "T" { defined[$$1] } END { for (name in defined) if (name ~ /^THCuda(Tensor|Storage)_/ && \
	!((alias = "THCudaFloat" substr(name, 7)) in defined)) print "--defsym=" alias "=" name }
$(OBJ)/THC/functions.o: $(call objects,,lib/THC/runtime/*.c lib/THC/libraries/*.c) $(call objects,THC/,$(THC_GENERIC))
	@nm -gP $^ | awk '$(FLOAT_ALIASES)' | sort > $(@:.o=.aliases)
	@$(LD) -r -o $@ $^ @$(@:.o=.aliases)

LINK_SHARED = ln -sf $(@F) $@.$(ABI_VERSION) && \
	$(CC) -shared -fopenmp $(LDFLAGS) -Wl,-soname,$(@F).$(ABI_VERSION),--no-undefined,-z,nodelete,-Bsymbolic-functions \
	-Wl,--version-script=mk/exports.map,-rpath,'$$ORIGIN:$$ORIGIN/rekindle/cuda/lib64' -o $@ $(filter %.o %.so,$^) $(BLAS_LIBS) -lm -ldl

$(BUILD)/lib/libTH.so: $(COMMON_OBJECTS) $(TH_OBJECTS) mk/exports.map
	@mkdir -p $(@D) && echo "  link $@"
	@$(LINK_SHARED)

$(BUILD)/lib/libTHC.so: $(THC_OBJECTS) $(COMMON_OBJECTS) $(THC_FLAVOUR) $(BUILD)/lib/libTH.so
	@echo "  link $@"
	@$(LINK_SHARED) $(CUDA_LIBS) -lstdc++
