PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := runs/demo

.PHONY: demo test lock

demo: $(VENV)/.installed
	rm -rf $(DEMO)
	$(BIN)/pulsar-jax simulate --output=$(DEMO)/survey --count=200 --seed=1
	$(BIN)/pulsar-jax train --config=configs/sgan_quick.py --config.simulation.test=0 --workdir=$(DEMO)/sgan
	$(BIN)/pulsar-jax score $(DEMO)/survey --model=$(DEMO)/sgan --output=$(DEMO)/scores.csv
	@echo "Simulated candidates that training never saw:"
	@$(BIN)/pulsar-jax evaluate --scores=$(DEMO)/scores.csv --labels=$(DEMO)/survey/labels.csv

test: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy pulsar_jax
	$(BIN)/pytest

$(VENV)/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	touch $@

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
