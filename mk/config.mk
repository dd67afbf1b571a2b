# Options, and what this machine has.
BUILD ?= build
CFLAGS ?= -O2
# The nvcc on the PATH may be a link or a wrapper, so it is asked where it lives.
NVCC_ON_PATH = $(shell nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's|.* _HERE_=\(.*\)|\1/nvcc|p' | head -n 1)
CUDA_HOME ?= $(patsubst %/bin/nvcc,%,$(firstword $(realpath $(NVCC_ON_PATH)) \
	$(wildcard /usr/local/cuda/bin/nvcc $(CURDIR)/.toolkit/cuda/bin/nvcc)))
CUDA_HOME := $(CUDA_HOME)
CUDA ?= $(if $(wildcard $(CUDA_HOME)/bin/nvcc),1,0)
VISIBLE_ARCH := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -E '^[0-9]+\.[0-9]$$' | \
	tr -d . | sort -nu)
CUDA_ARCH ?= $(or $(VISIBLE_ARCH),90)
NVCC ?= $(CUDA_HOME)/bin/nvcc
LAUNCHER ?= $(shell command -v ccache)

IS_CLANG := $(findstring clang,$(shell $(CC) --version 2>/dev/null))
# Inner loops join tests with & and |, so that they vectorise, and carry hints that clang may not know or follow.
CLANG_WARNINGS := -Wno-bitwise-instead-of-logical -Wno-bitwise-conditional-parentheses -Wno-unknown-pragmas -Wno-pass-failed
WARNINGS := -Wall -Wextra -Wshadow$(if $(IS_CLANG), $(CLANG_WARNINGS)) $(if $(WERROR),-Werror)
NO_CLOBBER_WARNING := $(if $(IS_CLANG),,-Wno-clobbered)
INCLUDES := -I. -Iinclude -Ilib
# Every typed tensor is handed to the core as one struct, hence no strict aliasing.
C_FLAGS := -std=c11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -fno-strict-aliasing -fwrapv -fno-math-errno \
	-fno-trapping-math -fopenmp $(WARNINGS) $(INCLUDES)
# For code that checks arguments and calls kernels. These passes, and most of those of -O2, take half of its compiling
# and gain it nothing. The flags go after CFLAGS; a level other than -O2 is left alone.
GCC_GLUE_FLAGS := -fno-inline-functions -fno-schedule-insns2 -fno-tree-vectorize
GLUE_LEVEL := $(if $(filter -O2,$(CFLAGS)),-O1 -finline-small-functions -foptimize-sibling-calls)
GLUE_FLAGS := $(if $(IS_CLANG),,$(GLUE_LEVEL) $(GCC_GLUE_FLAGS))

BLAS_LIBS ?= $(shell pkg-config --libs openblas 2>/dev/null)
BLAS_FLAGS := $(if $(BLAS_LIBS),-DTH_HAVE_BLAS -DTH_HAVE_LAPACK)

JSON_LIBS ?= $(shell pkg-config --libs jansson 2>/dev/null)
JSON_INCLUDES := $(shell pkg-config --cflags jansson 2>/dev/null)
ZIP_LIBS ?= $(shell pkg-config --libs libzip 2>/dev/null)
ZIP_INCLUDES := $(shell pkg-config --cflags libzip 2>/dev/null)

CUDA_LIB := $(CUDA_HOME)/lib64
CUDA_INCLUDES := -isystem $(CUDA_HOME)/include
CUDA_LIBS := -L$(CUDA_LIB) -Wl,-rpath,$(CUDA_LIB) -lcudart -Wl,--push-state,--as-needed -lcublas -Wl,--pop-state
# Before 13.2, the toolkit declares rsqrt otherwise than glibc 2.42 does, which nvcc forgives only in a system header.
# Kernels are compressed, which makes libTHC a fraction of the size; each file is unpacked when first used.
# The guard keeps out <cmath>'s special functions, which take an eighth of the time that nvcc spends on headers.
# -O1 is for the host alone, whose part is only to launch.
NVCC_FLAGS := -std=c++17 -O1 -Xfatbin -compress-all $(INCLUDES) $(CUDA_INCLUDES) -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra \
	$(addprefix -Xcompiler ,$(GCC_GLUE_FLAGS)) -D_GLIBCXX_BITS_SPECFUN_H \
	$(if $(WERROR),-Werror all-warnings -Xcompiler -Werror) \
	$(foreach arch,$(CUDA_ARCH),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(lastword $(CUDA_ARCH)),code=compute_$(lastword $(CUDA_ARCH))

version_part = $(shell sed -n 's/^.define TH_VERSION_$(1) //p' include/TH/THVersion.h)
ABI_VERSION := $(call version_part,MAJOR)
VERSION := $(ABI_VERSION).$(call version_part,MINOR).$(call version_part,PATCH)

OBJ := $(BUILD)/obj
# Builds that differ only in their C flags can share the CUDA kernels, which take longest.
KERNEL_OBJ ?= $(OBJ)

# $(call compile,compiler and flags,source). It does nothing unless a prerequisite is newer than the object, or the
# command differs from the one that made it; mk/rebuild.mk has it asked every time.
compile = $(if $(filter-out FORCE,$?)$(call differs,$(strip $(1)),$(strip $(file <$(@:.o=.command)))),$(compile_now))
differs = $(subst |$(1)|,,|$(2)|)
define compile_now
@mkdir -p $(@D) && rm -f $@ && echo "  compile $(patsubst $(KERNEL_OBJ)/%,%,$(@:$(OBJ)/%.o=%))"
@printf '%s' '$(subst ','\'',$(strip $(1)))' > $(@:.o=.command)
@$(LAUNCHER) $(1) -MMD -MP -MF $(@:.o=.d) -c $(2) -o $@
endef

# Reading a large header takes as long as compiling a file, so GCC does it once. ccache would not cache the results.
# $(eval $(call precompile,name,header,flags,objects)), where the objects' commands have those flags and $(PRECOMPILED).
define precompile
ifeq ($(IS_CLANG)$(LAUNCHER),)
$(OBJ)/precompiled/$(1).h:
	@mkdir -p $$(@D) && echo '#include "$(2)"' > $$@ && ln -sf $$(@F).o $$@.gch
$(OBJ)/precompiled/$(1).h.o: $(OBJ)/precompiled/$(1).h
	$$(call compile,$$(CC) $$(C_FLAGS) $(3) -x c-header,$$<)
$(4): $(OBJ)/precompiled/$(1).h.o
$(4): private PRECOMPILED := -include $(OBJ)/precompiled/$(1).h
endif
endef
