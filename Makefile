PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# Extras of pyproject.toml to install. With `oracle`, the tests that compare with CIRCT run too.
EXTRAS ?= dev

.PHONY: test test-xdsl lint docs wheel install

test: install
	cargo test --locked
	$(BIN)/python -m pytest --numprocesses auto

# The IR and pass tests at both ends of pyproject.toml's range of xDSL. An end that the
# environment already has is left to `test`.
XDSL_ENDS ?= 0.73.0 0.75.0
test-xdsl: install
	set -e; for version in $(XDSL_ENDS); do \
	    $(BIN)/python -m pip freeze | grep -qix "xdsl==$$version" && continue; \
	    $(PIP) --upgrade --no-deps --target target/xdsl-$$version xdsl==$$version; \
	    PYTHONPATH="$(CURDIR)/target/xdsl-$$version" \
	        $(BIN)/python -m pytest --numprocesses auto tests/ir tests/passes; \
	done

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest aiekit._native
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

# Builds the API reference into target/docs.
docs: install
	$(BIN)/python docs/api/build.py target/docs

# Builds the wheel into dist/ and tries it in a fresh environment.
wheel: install
	rm -f dist/*.whl
	$(BIN)/maturin build --release --locked --interpreter $(BIN)/python --out dist
	$(BIN)/python .ci/check_install.py dist/*.whl

install: | $(BIN)
	$(PIP) --editable ".[$(EXTRAS)]"

$(BIN):
	$(PYTHON) -m venv .venv
