PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
FILE ?= chat.md
GUEST ?= guest
# Two for each core, since the tests wait about half of the time.
WORKERS ?= $(shell expr 2 '*' $$(getconf _NPROCESSORS_ONLN))
PARTS := bridge cli join relay
AS_MACOS := tests/waiting/test_waking.py tests/mirroring/test_commands.py tests/healing/test_moving.py \
	tests/core/test_append_lock.py tests/agents/test_idle.py tests/agents/test_presence.py \
	tests/attachments/test_local.py
# They run apart, since each worker would start a Wine of its own.
UNDER_WINE := tests/windows/test_wine.py

.PHONY: run test test-all all-on-linux some-under-wine test-macos test-wine lint types windows-types \
	bench tools

run: $(VENV)/runnable
	$(BIN)/tailroom host $(FILE) --invite $(GUEST) $(ARGS)

test: lint types
	$(BIN)/pytest -n $(WORKERS) -m 'not outside' $(ARGS)

# Wine's tests mostly wait, so they run beside the others.
test-all: tools lint types windows-types
	$(MAKE) -j 2 all-on-linux $(if $(ARGS),,some-under-wine)
	$(MAKE) test-macos ARGS=

all-on-linux:
	$(BIN)/pytest -n 4 --ignore $(UNDER_WINE) $(ARGS)

some-under-wine:
	said=$$($(BIN)/pytest $(UNDER_WINE) 2>&1); code=$$?; echo "$$said"; exit $$code

# The tests of watching and locking, on Linux with macOS's calls imitated. ARGS=tests runs them all.
test-macos: $(VENV)/installed
	PYTHONPATH='$(CURDIR)/tests/macos/imitation' $(BIN)/pytest -n 4 -m 'not outside' $(or $(ARGS),$(AS_MACOS))

lint: $(VENV)/installed .typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd .typing && $(BIN)/lint-imports ../pyproject.toml --no-cache

types: $(VENV)/installed .typing
	cd .typing && $(BIN)/mypy --config-file ../pyproject.toml --cache-dir ../.mypy_cache -p tailroom

# Apart, since most changes need only the other.
windows-types: $(VENV)/installed .typing
	cd .typing && $(BIN)/mypy --config-file ../pyproject.toml --cache-dir ../.mypy_cache/win32 \
		--platform win32 -p tailroom

# All the tests that are known to pass under Wine. `test-all` has time for only a few of them.
test-wine: tools $(VENV)/installed
	$(BIN)/python -m tests.windows.portable $(ARGS)

tools:
	.ci/tools

bench: tools $(VENV)/installed
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/runnable: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/runnable

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# mypy and import-linter cannot follow the package-dir mapping, so they get the installed shape.
.PHONY: .typing
.typing:
	@rm -rf .typing && mkdir -p .typing/tailroom
	@cd .typing/tailroom && ln -s ../../tailroom/* $(addprefix ../../,$(PARTS)) .
