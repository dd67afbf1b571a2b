# libTHNN and libTHCUNN in both flavours, libATen, and their tests. The layers are compiled once, and lib/THNN/generic for
# each library and flavour.
NN_TABLES := $(sort $(wildcard lib/THNN/layers/*.nn))
NN_NAMES := THNN $(if $(HAS_THC),THCUNN)
NN_OBJECTS := $(call objects,,lib/THNN/*.c lib/THNN/layers/*.c)
NN_HEADERS := $(foreach name,$(NN_NAMES),$(addprefix $(BUILD)/include/$(name)/,$(name).h generic/$(name).h))
NN_GENERATED := $(NN_HEADERS) $(NN_TABLES:lib/THNN/layers/%.nn=$(BUILD)/generated/nn/%.inc) \
	$(foreach name,$(NN_NAMES),$(addprefix $(BUILD)/generated/nn/$(name),.inc _callers.inc))
NN_TORCH7_HEADERS := $(NN_HEADERS:$(BUILD)/%=$(TORCH7)/%)

generated: $(NN_GENERATED)
all: $(NN_HEADERS) $(NN_NAMES:%=$(BUILD)/lib/lib%.so) $(BUILD)/lib/aten/libATen.so
torch7: $(NN_TORCH7_HEADERS) $(NN_NAMES:%=$(TORCH7)/lib/lib%.so)
$(BUILD)/test/headers.passed: $(NN_HEADERS)

# $(call from_layers,script,tables,library)
from_layers = @mkdir -p $(@D) && awk -v library=$(3) -f mk/nn/read.awk -f mk/nn/$(1).awk $(2) > $@
$(BUILD)/generated/nn/%.inc: lib/THNN/layers/%.nn mk/nn/read.awk mk/nn/steps.awk
	$(call from_layers,steps,$<)
$(NN_TORCH7_HEADERS): $(TORCH7)/%: $(BUILD)/%
	@mkdir -p $(@D) && cp $< $@

$(NN_OBJECTS): EXTRA_FLAGS = $(GENERATED_INCLUDES)
$(NN_OBJECTS): | generated

# THX is the same in both flavours, so this one only serves to bring in Torch7's TH and THC. It is not for clients.
$(TORCH7)/lib/libTHX-torch7.so: $(THX_OBJECTS) $(TORCH7_LIBRARIES)
	@echo "  link $@"
	@$(LINK_SHARED) $(THX_LIBS)

# Lua opens this flavour through a link in LIBDIR/torch7, one folder below the libraries that it needs.
FROM_PARENT := -Wl,-rpath,'$$ORIGIN/..'

# $(call nn_library,name,IN_THC,build folder,flavour's suffix,compiler flags,libraries for the tests)
define nn_library
$(OBJ)/$(1)$(4)/lib/%.c.o: lib/%.c | generated
	$$(call compile,$$(CC) $$(C_FLAGS) $$(CFLAGS) $$(GLUE_FLAGS) $$(GENERATED_INCLUDES) -DIN_THC=$(2) $(5),$$<)
$(3)/lib/lib$(1)$(4).so: $(NN_OBJECTS) $(call objects,$(1)$(4)/,lib/THNN/generic/*.c) $(3)/lib/libTHX$(4).so \
		$(3)/lib/libTH.so $(if $(filter 1,$(2)),$(3)/lib/libTHC.so)
	@echo "  link $$@"
	@$$(LINK_SHARED) $(if $(4),$$(FROM_PARENT))
$(OBJ)/$(1)$(4)/test/%.c.o: test/%.c | generated
	$$(call compile,$$(CC) $$(TEST_FLAGS) $$(GENERATED_INCLUDES) -DIN_THC=$(2) $(5),$$<)
$(3)/test/$(1): $(call objects,$(1)$(4)/,$(TEST_SUPPORT) test/THNN/*.c) $(3)/lib/lib$(1).so
	@mkdir -p $$(@D)
	@$$(CC) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) -L$(3)/lib -l$(1) -lTHX$(4) $(6) $$(TEST_LIBS)
endef

# $(call nn_flavours,name,IN_THC,compiler flags,libraries for the tests)
define nn_flavours
$(BUILD)/include/$(1)/generic/$(1).h: $(NN_TABLES) mk/nn/read.awk mk/nn/header.awk
	$$(call from_layers,header,$(NN_TABLES),$(1))
$(BUILD)/generated/nn/$(1).inc: $(NN_TABLES) mk/nn/read.awk mk/nn/functions.awk
	$$(call from_layers,functions,$(NN_TABLES),$(1))
$(BUILD)/generated/nn/$(1)_callers.inc: $(NN_TABLES) mk/nn/read.awk mk/nn/callers.awk
	$$(call from_layers,callers,$(NN_TABLES),$(1))
$(call nn_library,$(1),$(2),$(BUILD),,$(3),$(4))
$(call nn_library,$(1),$(2),$(TORCH7),-torch7,$(3) -DTH_TORCH7,$(4))
$(TORCH7)/lib/lib$(1).so: $(TORCH7)/lib/lib$(1)-torch7.so
	@ln -sf $$(<F) $$@
endef
$(eval $(call nn_flavours,THNN,0))
$(eval $(call nn_flavours,THCUNN,1,$$(CUDA_INCLUDES),-lTHC $$(CUDA_LIBS)))

# -lATen is a linker script, in a folder of its own so that it hides no other library of that name.
aten_script = printf '/* The libraries that ATen once was. */\nINPUT(%s)\n' '$(patsubst %,$(1)/lib%.so,TH $(if $(HAS_THC),THC) $(NN_NAMES))'
$(BUILD)/lib/aten/libATen.so: $(OBJ)/LINK_SETTINGS $(NN_NAMES:%=$(BUILD)/lib/lib%.so)
	@mkdir -p $(@D) && $(call aten_script,$(abspath $(BUILD)/lib)) > $@

ifneq ($(filter * nn,$(TESTS)),)
TEST_PROGRAMS += $(NN_NAMES:%=$(BUILD)/test/%)
test-programs: $(NN_NAMES:%=$(BUILD)/test/%)
endif
lint-tidy: $(BUILD)/lint/plain/lib/THNN/generic/call.c
test-torch7: $(NN_NAMES:%=$(TORCH7)/test/%)
