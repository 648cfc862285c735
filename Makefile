# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))

.PHONY: demo test lint dist installs alarms scale bench accuracy

demo: .venv/.host
	$(BIN)/asd-host demo

test: .venv/.all
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy asd_host $(wildcard plugins/*/asd_*/)
	$(BIN)/lint-imports

dist: .venv/.all
	rm -f dist/asd_*.whl dist/asd_*.tar.gz
	for project in . $(PLUGINS); do $(BIN)/python -m build --no-isolation --outdir dist $$project || exit; done

installs: dist
	$(PIP) uv
	$(BIN)/python scripts/try_installs.py $(ARGS)

alarms: .venv/.all
	$(BIN)/python benchmarks/alarms.py $(ARGS)

scale: .venv/.all
	$(BIN)/python benchmarks/scale.py $(ARGS)

bench: .venv/.peers
	$(BIN)/python benchmarks/speed.py $(ARGS)

accuracy: .venv/.peers
	$(BIN)/python benchmarks/accuracy.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.host: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	touch $@

# One command names them all, so that pip looks for none of ours on an index.
.venv/.all: pyproject.toml constraints.txt $(PLUGINS:=/pyproject.toml) | $(BIN)/pip
	$(PIP) --editable ".[test]" $(PLUGINS:%=--editable %)
	touch $@ .venv/.host

.venv/.peers: .venv/.all
	$(PIP) --editable ".[benchmark]"
	touch $@
