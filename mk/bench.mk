# `make bench`. What a call costs beside bare CUDA is only measured where there is a GPU.
$(BUILD)/bin/context: bench/context.c
	@mkdir -p $(@D) && $(CC) $(CUDA_INCLUDES) $< -o $@ -Wl,--as-needed $(CUDA_LIBS)

$(BUILD)/bin/latency: bench/latency.cu $(BUILD)/bin/context | all
	@mkdir -p $(@D) && echo "  compile $<"
	@$(NVCC) $(NVCC_FLAGS) $< -o $@ -cudart shared -L$(BUILD)/lib -L$(CUDA_LIB) -lTHC -lTH -Xlinker -rpath,'$$ORIGIN/../lib':$(CUDA_LIB)

$(BUILD)/bin/allocator: bench/allocator.c | all
	@mkdir -p $(@D) && echo "  compile $<"
	@$(CC) -O2 $(WARNINGS) -Iinclude $(CUDA_INCLUDES) $< -o $@ -L$(BUILD)/lib -lTHC -lTH -lm $(CUDA_LIBS) -Wl,-rpath,'$$ORIGIN/../lib'

.PHONY: bench bench-allocator bench-attention bench-norms scaling
bench-allocator: $(BUILD)/bin/allocator
	@$<

$(BUILD)/bin/call: bench/call.c | all
	@mkdir -p $(@D) && $(CC) -std=c11 $(CFLAGS) $(WARNINGS) -I$(BUILD)/include $< -o $@ $(EXAMPLE_LIBS)

bench-attention: all
	@$(PYTHON) bench/attention_shapes.py --build $(BUILD)

bench-norms: all
	@$(PYTHON) bench/norm_shapes.py --build $(BUILD)

scaling: all
	@$(PYTHON) bench/scaling.py --build $(BUILD) '$(BENCH)'

bench: all $(BUILD)/bin/call $(if $(and $(HAS_THC),$(VISIBLE_ARCH)),$(BUILD)/bin/latency)
	@$(PYTHON) bench/run.py --build $(BUILD) '$(BENCH)'
	@$(BUILD)/bin/call
	@$(filter %/latency,$^)
