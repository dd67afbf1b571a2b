# The tests of DLPack, of the examples that are checked against NumPy, and of the benchmark's workloads. `make test` runs
# them if Python has NumPy.
PYTHON ?= python3
PYTHON_TESTS ?= test_*.py

.PHONY: test-python
test: test-python
test-python: all $(BUILD)/bin/run_t7
	@if [ -n '$(findstring -fsanitize,$(CFLAGS) $(LDFLAGS))' ]; then echo "python: skipped, since it cannot load a sanitized library"; \
	elif ! $(PYTHON) -c 'import numpy' 2>/dev/null; then echo "python: skipped, since $(PYTHON) has no NumPy"; \
	else BUILD=$(BUILD) HAS_THC=$(HAS_THC) THX_LIBRARY=$(BUILD)/lib/libTHX.so PYTHONPATH=examples \
		$(PYTHON) -B -m unittest discover -s test/python -p '$(PYTHON_TESTS)' && \
		PYTHONPATH=bench $(PYTHON) -B -m unittest discover -s test/bench; fi
