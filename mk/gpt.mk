# `make gpt`, and its comparisons with PyTorch and transformers. It shares chat's tokenizer.
$(BUILD)/bin/gpt: examples/gpt.c $(wildcard examples/gpt/*.[ch] examples/chat/*.h) \
		$(addprefix examples/chat/,bpe.c settings.c tokenizer.c) | all
	@pkg-config --exists oniguruma || { echo "gpt needs the Oniguruma library, which 'make deps' installs." >&2; false; }
	@mkdir -p $(@D) && echo "  compile $@"
	@$(CC) -std=c11 -D_GNU_SOURCE $(CFLAGS) $(WARNINGS) -I$(BUILD)/include $(JSON_INCLUDES) $(LDFLAGS) \
		$(if $(HAS_THC),-DWITH_THC $(CUDA_INCLUDES)) $(filter %.c,$^) -o $@ $(EXAMPLE_LIBS) $(JSON_LIBS) \
		$$(pkg-config --cflags --libs oniguruma)

# Through the environment, so that the shell takes any folder's name as it is.
export GPT_MODEL := $(if $(value MODEL),$(value MODEL),distilbert/distilgpt2)
export GPT_OUT := $(if $(filter command line,$(origin OUT)),$(value OUT),$(BUILD)/trained)
WITH_GPT_FOLDER = folder=$$(examples/chat/fetch.sh "$$GPT_MODEL" $(BUILD)/hub) &&

TIME_GPT = $(BUILD)/bin/gpt --time --batch 16 --length 1024 --steps 20 $(GPT)

.PHONY: gpt bench-gpt test-gpt
gpt: $(BUILD)/bin/gpt $(BUILD)/own.txt
	@$(WITH_GPT_FOLDER) $< "$$folder" "$$TRAINING_TEXT" "$$GPT_OUT" $(GPT)
bench-gpt: $(BUILD)/bin/gpt
	@$(TIME_GPT)
test-gpt: $(BUILD)/bin/gpt
	@$(WITH_GPT_FOLDER) BUILD=$(BUILD) FOLDER="$$folder" THX_LIBRARY=$(BUILD)/lib/libTHX.so PYTHONPATH=examples:$$PYTHONPATH \
		$(PYTHON) -B -m unittest discover -s test/gpt
