# libTHX, which uses libTH and libTHC as any client would, and its tests.
HAS_THC := $(filter 1,$(CUDA))
THX_FLAGS := -DTHX_HAS_THC=$(if $(HAS_THC),1 $(CUDA_INCLUDES),0) $(GENERATED_INCLUDES) $(JSON_INCLUDES) $(ZIP_INCLUDES)
THX_OBJECTS := $(call objects,,lib/THX/*/*.c lib/core/base/type.c lib/core/base/view.c lib/TH/files/replace_file.c) $(OBJ)/ops.c.o
THX_LIBRARIES := $(BUILD)/lib/libTH.so $(if $(HAS_THC),$(BUILD)/lib/libTHC.so)
THX_LIBS = $(JSON_LIBS) $(ZIP_LIBS) $(if $(HAS_THC),$(CUDA_LIBS))
THX_TEST_FLAGS = $(if $(HAS_THC),$(CUDA_INCLUDES)) $(GENERATED_INCLUDES)

# The C library clears a handle in a fraction of the time of the string instruction that a compiler would put in.
THX_OWN_FLAGS := $(THX_FLAGS) $(GLUE_FLAGS) -fno-builtin-memset
$(OBJ)/lib/THX/%.c.o: EXTRA_FLAGS = $(THX_OWN_FLAGS)
$(eval $(call precompile,THX,THX/tensor/dispatch.h,$$(CFLAGS) $$(THX_OWN_FLAGS),$(call objects,,lib/THX/*/*.c)))

$(OBJ)/ops.c.o: $(OP_LIST)
	$(call compile,$(CC) $(C_FLAGS) $(CFLAGS) $(THX_FLAGS),$<)
$(filter-out $(COMMON_OBJECTS) $(TH_OBJECTS),$(THX_OBJECTS)) $(call objects,THX/,test/THX/*.c test/THX/support/*.c test/surface/*.c): | generated

$(call objects,,lib/THX/formats/safetensors*.c lib/THX/formats/pt2*.c): | format-libraries
.PHONY: format-libraries
format-libraries:
	@$(if $(JSON_LIBS),:,echo "THX needs the Jansson library, which 'make deps' installs." >&2; false)
	@$(if $(ZIP_LIBS),:,echo "THX needs libzip, which 'make deps' installs." >&2; false)

all: $(BUILD)/lib/libTHX.so

$(BUILD)/lib/libTHX.so: $(THX_OBJECTS) $(THX_LIBRARIES)
	@echo "  link $@"
	@$(LINK_SHARED) $(THX_LIBS)

$(eval $(call test_program,THX,$(if $(HAS_THC),1,0),$$(THX_TEST_FLAGS),-lTHX $(if $(HAS_THC),-lTHC $$(CUDA_LIBS)),test/THX/support/*.c))
SAMPLES_FILES := $(sort $(wildcard test/samples/*.txt))
$(BUILD)/generated/samples.c: $(OP_TABLES) $(SAMPLES_FILES) mk/ops/read.awk test/THX/support/samples.awk
	@mkdir -p $(@D) && awk -v samples='$(SAMPLES_FILES)' -f mk/ops/read.awk -f test/THX/support/samples.awk $(OP_TABLES) > $@
$(OBJ)/THX/samples.c.o: $(BUILD)/generated/samples.c | generated
	$(call compile,$(CC) $(TEST_FLAGS) $(THX_TEST_FLAGS) -DIN_THC=$(if $(HAS_THC),1,0),$<)
$(BUILD)/test/THX: $(OBJ)/THX/samples.c.o
TEST_PROGRAMS += $(BUILD)/test/THX
test-programs: $(BUILD)/test/THX $(BUILD)/test/overloads.so

# The calls of docs/hasktorch.md, as functions: the page is true if they compile and link.
$(BUILD)/test/overloads.so: docs/hasktorch.md test/THX/overloads.awk $(BUILD)/lib/libTHX.so
	@mkdir -p $(@D)
	@awk -f test/THX/overloads.awk $< | $(CC) -xc -std=c11 -Wall -Werror -Wfloat-conversion -I$(BUILD)/include -fPIC -shared $(LDFLAGS) - \
		-o $@ -L$(BUILD)/lib -lTHX -lTH -Wl,--no-undefined,-rpath,'$$ORIGIN/../lib'

PYTHON ?= python3
.PHONY: oracle
oracle: $(BUILD)/test/overloads.so
	TORCH_CPP_LOG_LEVEL=ERROR $(PYTHON) test/oracle/run.py --build $(BUILD) $(ORACLE)
