# `make coverage` needs gcovr. THC runs on the host back end, so the lines that only a GPU reaches count as missed.
.PHONY: coverage
coverage:
	@find $(BUILD)/coverage -name '*.gcda' -delete 2>/dev/null || true
	@+THC_BACKEND=host $(MAKE) BUILD=$(BUILD)/coverage KERNEL_OBJ=$(KERNEL_OBJ) LDFLAGS=--coverage \
		CFLAGS="-O1 --coverage -D'target_clones(...)='" test-suites
	@gcovr --filter lib/ --sort-uncovered --fail-under-line 90 $(BUILD)/coverage
