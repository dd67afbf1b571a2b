# The Torch7 flavour of TH and THC, in $(BUILD)/torch7. Only lib/flavour is compiled again for it.
TORCH7 := $(BUILD)/torch7
TORCH7_LIBRARIES := $(TORCH7)/lib/libTH.so $(if $(filter 1,$(CUDA)),$(TORCH7)/lib/libTHC.so)
TORCH7_HEADERS := $(patsubst $(BUILD)/%,$(TORCH7)/%,$(filter $(BUILD)/include/TH/% $(BUILD)/include/THC/%,$(HEADERS)))

.PHONY: torch7 test-torch7
torch7: $(TORCH7_LIBRARIES) $(TORCH7_HEADERS)
test-torch7: $(TORCH7_LIBRARIES:$(TORCH7)/lib/lib%.so=$(TORCH7)/test/%)
	@for program in $^; do $$program || exit; done

$(TORCH7)/include/%: include/%
	@mkdir -p $(@D) && cp $< $@
$(TORCH7)/include/TH/THFlavour.h: include/TH/THFlavour.h
	@mkdir -p $(@D) && echo '#define TH_TORCH7 1' | cat - $< > $@

$(OBJ)/torch7/lib/%.c.o: lib/%.c
	$(call compile,$(CC) $(C_FLAGS) $(CFLAGS) $(EXTRA_FLAGS) -DTH_TORCH7,$<)

for_torch7 = $(patsubst $(OBJ)/lib/flavour/%,$(OBJ)/torch7/lib/flavour/%,$(1))

# Its own sonames keep a program from loading the other flavour.
$(TORCH7)/lib/libTH-torch7.so: $(call for_torch7,$(COMMON_OBJECTS) $(TH_OBJECTS))
	@mkdir -p $(@D) && echo "  link $@"
	@$(LINK_SHARED)
$(TORCH7)/lib/libTHC-torch7.so: $(call for_torch7,$(THC_OBJECTS) $(COMMON_OBJECTS) $(THC_FLAVOUR)) $(TORCH7)/lib/libTH.so
	@echo "  link $@"
	@$(LINK_SHARED) $(CUDA_LIBS) -lstdc++
$(TORCH7_LIBRARIES): %.so: %-torch7.so
	@ln -sf $(<F) $@

# $(call torch7_test,library,IN_THC,compiler flags,libraries): test/torch7, against the flavour's own headers.
define torch7_test
$(OBJ)/torch7/$(1)/test/%.c.o: test/%.c | $(TORCH7_HEADERS)
	$$(call compile,$$(CC) -I$(TORCH7)/include $$(TEST_FLAGS) $(3) -DIN_THC=$(2),$$<)
$(TORCH7)/test/$(1): $(call objects,torch7/$(1)/,$(TEST_SUPPORT) test/torch7/*.c) $(TORCH7)/lib/lib$(1).so
	@mkdir -p $$(@D)
	@$$(CC) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) -L$(TORCH7)/lib $(4) $$(TEST_LIBS)
endef
$(eval $(call torch7_test,TH,0))
$(eval $(call torch7_test,THC,1,$$(CUDA_INCLUDES),-lTHC $$(CUDA_LIBS)))
