# `make lint`. clang-tidy reads C only: it cannot parse CUDA 13, for which nvcc's warnings have to do.
SOURCE_FOLDERS := include lib tools examples bench test
find_sources = $(shell find $(1) -name '*.c')
GENERIC_TESTS := $(call find_sources,test/generic test/huge)
PLAIN_SOURCES := $(filter-out $(GENERIC_TESTS) %/instantiate.c,$(shell find $(SOURCE_FOLDERS) -name '*.c' ! -path '*/generic/*'))

# $(call tidy,source,flags). The path analysis would go through a generic file once for each type, so they are spared it.
define tidy
	@mkdir -p $(@D) && echo "  tidy $<"
	@clang-tidy --quiet $(if $(filter %/instantiate.c test/%,$(1)),'--checks=-clang-analyzer-*') $(1) -- -std=c11 -D_GNU_SOURCE \
		-fopenmp -Xclang -analyzer-config -Xclang max-nodes=20000 \
		$(if $(filter test/%,$<),-Itest) $(INCLUDES) -Iinclude/TH -Iinclude/THC $(THX_FLAGS) $(BLAS_FLAGS) $(MPI_INCLUDES) $(2) 2>/dev/null
	@touch $@
endef
$(BUILD)/lint/plain/%: % .clang-tidy | generated
	$(call tidy,$<,-DIN_THC=$(if $(filter test/TH/%,$<),0,1) $(if $(filter test/torch7/%,$<),-DTH_TORCH7))
$(BUILD)/lint/TH/%: % .clang-tidy
	$(call tidy,lib/THC/generic/instantiate.c,-DIN_THC=0 -DGENERIC='"$<"')
$(BUILD)/lint/THC/%: % .clang-tidy
	$(call tidy,$(if $(filter test/%,$<),test/support,lib/THC/generic)/instantiate.c,-DIN_THC=1 -DGENERIC='"$<"')

MYPY = $(PYTHON) -m mypy --strict --ignore-missing-imports --follow-imports=silent --cache-dir $(BUILD)/mypy

.PHONY: lint lint-format lint-layers lint-tidy lint-python
lint: lint-format lint-layers lint-tidy lint-python
lint-format:
	@find $(SOURCE_FOLDERS) -regex '.*\.\(c\|h\|cu\|cuh\)' | xargs clang-format --dry-run --Werror
lint-layers:
	@$(PYTHON) mk/layers.py lib
	@$(PYTHON) mk/kernels.py lib/THC/kernels
lint-tidy: $(addprefix $(BUILD)/lint/,$(addprefix plain/,$(PLAIN_SOURCES)) $(addprefix TH/,$(wildcard lib/TH/generic/*.c)) \
	$(addprefix THC/,$(THC_GENERIC) $(GENERIC_TESTS)))
lint-python:
	@$(PYTHON) -m ruff check --quiet $(SOURCE_FOLDERS) mk
	@$(PYTHON) -m ruff format --quiet --check $(SOURCE_FOLDERS) mk
	@$(MYPY) bench/*.py mk/*.py
	@MYPYPATH=examples:test/python $(MYPY) examples/*.py bench/models/*.py
	@MYPYPATH=examples $(MYPY) test/gpt/*.py
	@MYPYPATH=examples $(MYPY) --allow-subclassing-any examples/embed/*.py test/programs/*.py test/fuzz/*.py
