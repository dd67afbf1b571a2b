# `make chat`, and its comparisons with transformers. Only this example links Oniguruma.
CHAT_PROGRAMS := $(BUILD)/bin/chat $(BUILD)/bin/decode $(BUILD)/test/tokenize
$(BUILD)/bin/chat: examples/chat.c $(wildcard examples/chat/*.c)
$(BUILD)/bin/decode: bench/decode.c $(addprefix examples/chat/,llama.c next_token.c settings.c)
$(BUILD)/test/tokenize: test/chat/tokenize.c $(addprefix examples/chat/,bpe.c settings.c tokenizer.c)
$(CHAT_PROGRAMS): $(wildcard examples/chat/*.h) | all
	@pkg-config --exists oniguruma || { echo "chat needs the Oniguruma library, which 'make deps' installs." >&2; false; }
	@mkdir -p $(@D) && echo "  compile $@"
	@$(CC) -std=c11 -D_GNU_SOURCE $(CFLAGS) $(WARNINGS) -I. -I$(BUILD)/include $(JSON_INCLUDES) $(LDFLAGS) \
		$(filter %.c,$^) -o $@ $(EXAMPLE_LIBS) $(JSON_LIBS) $$(pkg-config --cflags --libs oniguruma)

# Through the environment, so that the shell takes any folder's name as it is.
export CHAT_MODEL := $(if $(value MODEL),$(value MODEL),HuggingFaceTB/SmolLM2-135M-Instruct)
unexport MODEL
WITH_FOLDER = folder=$$(examples/chat/fetch.sh "$$CHAT_MODEL" $(BUILD)/hub) &&

.PHONY: chat bench-chat test-chat
chat: $(BUILD)/bin/chat
	@$(WITH_FOLDER) $< "$$folder" $(CHAT)
bench-chat: $(BUILD)/bin/chat
	@$(WITH_FOLDER) $(PYTHON) bench/chat.py $< "$$folder" $(CHAT)
test-chat: $(CHAT_PROGRAMS)
	@$(WITH_FOLDER) BUILD=$(BUILD) FOLDER="$$folder" PYTHONPATH=bench:$$PYTHONPATH $(PYTHON) -B -m unittest discover -s test/chat
