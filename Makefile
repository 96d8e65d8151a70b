PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)

.PHONY: install test lint

$(BIN):
	$(PYTHON) -m venv .venv

install: | $(BIN)
	$(BIN)/python -m pip install --quiet --editable ".[test]"

test: install
	cargo test --locked
	$(BIN)/python -m pytest --numprocesses auto

lint: | $(BIN)
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest aiekit._native
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
