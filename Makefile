PYTHON ?= python3
BIN := .venv/bin
ENGINE_SOURCES := $(shell find native src/ascsim/isa -type f -not -name '*.pyc') \
                  $(addprefix src/ascsim/sdk/include/ascsim/,abi.h float16_bits.h)
CXX_SOURCES := $(shell find native src -name '*.cpp' -o -name '*.h')
BENCHMARKS ?= $(filter-out %/measuring.py,$(wildcard benchmarks/*.py))
BENCHMARK_RIVALS := torch triton jax faster-fifo

.PHONY: setup demo test lint format bench sanitize
setup: .venv/engine
	@$(BIN)/python -m compileall -q src

.venv/tools: pyproject.toml
	@command -v $(firstword $(CXX)) >/dev/null || \
	    { echo "ascsim needs a C++ compiler, and $(CXX) is not installed (on Debian or Ubuntu: apt install g++)"; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet scikit-build-core nanobind jinja2 cmake ninja
	touch $@

# The build folder is kept, so that a change to the engine rebuilds only what depends on it.
.venv/engine: .venv/tools $(ENGINE_SOURCES)
	@echo "Building the engine. The first time takes a few minutes."
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pip install --quiet --no-build-isolation -C build-dir=build -e '.[dev]'
	touch $@

demo: setup
	$(BIN)/ascsim run examples/add.asc
	@echo; echo "This one has a race, which ascsim should catch:"
	$(BIN)/ascsim run examples/race.asc; test $$? = 1

test: setup
	$(BIN)/pytest --quiet -n auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_SOURCES)

bench: setup
	$(BIN)/pip install --quiet $(BENCHMARK_RIVALS)
	@for file in $(BENCHMARKS); do echo "== $$file"; $(BIN)/python $$file || exit; done

# The engine's tests, on builds of it with sanitizers. It needs g++.
sanitize: setup
	tests/sanitize $(BIN)/python build/sanitize
	SANITIZERS=thread tests/sanitize $(BIN)/python build/sanitize-threads
