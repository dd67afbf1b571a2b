# `make test-huge` runs test/huge, whose files are written like those of test/generic. They need 16 GB of memory, and
# some of them all of a GPU's.
# $(call huge_program,library,IN_THC,compiler flags,libraries)
define huge_program
$(OBJ)/$(1)/test/huge/%.c.o: test/huge/%.c
	$$(call compile,$$(CC) $$(TEST_FLAGS) $(3) -DIN_THC=$(2) -DGENERIC='"$$<"',test/support/instantiate.c)
$(BUILD)/test/huge-$(1): $(call objects,$(1)/,$(TEST_SUPPORT) $(call test_files,test/huge/%.c)) $(BUILD)/lib/lib$(1).so FORCE
	@mkdir -p $$(@D)
	@$$(CC) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) $(4) $$(TEST_LIBS)
endef
$(eval $(call huge_program,TH,0))
$(eval $(call huge_program,THC,1,$$(CUDA_INCLUDES),-lTHC $$(CUDA_LIBS)))

.PHONY: test-huge
test-huge: $(BUILD)/test/huge-TH $(if $(HAS_THC),$(BUILD)/test/huge-THC) $(SURFACE_PROGRAMS)
	@for program in $(filter-out %-surface,$^); do $$program || exit; done
	@for program in $(SURFACE_PROGRAMS); do HUGE=1 $$program huge_storage || exit; done
