# Models exported by PyTorch, which PYTHON must have with transformers. DEVICE=0 runs them on a GPU.
# PyTorch is loaded first, as it may need a newer libstdc++ than the one that THC would load.
.PHONY: test-pt2
test-pt2: $(BUILD)/bin/pt2run
	@BUILD=$(BUILD) THX_LIBRARY=$(BUILD)/lib/libTHX.so PYTHONPATH=examples:$$PYTHONPATH \
		$(PYTHON) -B -c 'import torch, unittest; unittest.main(None)' discover -s test/programs $(PT2_TESTS)

# It downloads all-MiniLM-L6-v2.
.PHONY: test-embed
test-embed: all static
	@prefix=$$(mktemp -d) && trap 'rm -rf "$$prefix"' EXIT && $(MAKE) install PREFIX="$$prefix" >/dev/null && \
		PYTHONPATH=examples:examples/embed:$$PYTHONPATH $(PYTHON) -B test/programs/check_embed.py "$$prefix"

# BENCH is a regex for the models' names, and MODELS_FLAGS has more options. Without BENCH, a GPU also times decoding and
# training, on the first card.
.PHONY: bench-models
MODELS_ON_A_GPU = $(filter-out cpu,$(DEVICE))
bench-models: $(BUILD)/bin/pt2run $(if $(MODELS_ON_A_GPU),$(BUILD)/bin/decode $(BUILD)/bin/gpt)
	@$(PYTHON) -B bench/exported.py $< '$(BENCH)' --device $(or $(DEVICE),cpu) $(MODELS_FLAGS)
ifneq ($(and $(MODELS_ON_A_GPU),$(if $(BENCH),,all)),)
	@$(BUILD)/bin/decode
	@$(TIME_GPT)
	@$(PYTHON) -B bench/training.py --build $(BUILD)
endif
