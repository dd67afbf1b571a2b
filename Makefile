# Rekindle. `make help` lists the targets and options.
MAKEFLAGS += --no-builtin-rules --no-print-directory -j$(shell nproc)
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

include mk/config.mk
include mk/libraries.mk
include mk/tests.mk
include mk/headers.mk
include mk/tools.mk
include mk/fuzz.mk
include mk/thx.mk

.PHONY: clean
clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
