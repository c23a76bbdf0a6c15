PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := runs/demo
WHEEL_PYTHON ?= $(PYTHON)

.PHONY: demo test test-wheel lock

demo: $(VENV)/.installed
	rm -rf $(DEMO)
	$(BIN)/pulsar-jax simulate --output=$(DEMO)/survey --count=200 --seed=1
	$(BIN)/pulsar-jax train --config=configs/sgan_quick.py --config.simulation.test=0 --workdir=$(DEMO)/sgan
	$(BIN)/pulsar-jax score $(DEMO)/survey --model=$(DEMO)/sgan --output=$(DEMO)/scores.csv
	@echo "Simulated candidates that training never saw:"
	@$(BIN)/pulsar-jax evaluate --scores=$(DEMO)/scores.csv --labels=$(DEMO)/survey/labels.csv
	$(BIN)/pulsar-jax review $(DEMO)/scores.csv --output=$(DEMO)/review.html

test: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy pulsar_jax
	$(BIN)/pytest

# The same tests, against the wheel and away from the checkout. The experiments are not part of the wheel.
test-wheel:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; mkdir "$$away/source"; \
	cp -R pyproject.toml README.md pulsar_jax configs "$$away/source"; cp -R tests setup.cfg "$$away"; \
	cd "$$away"; $(WHEEL_PYTHON) -m venv venv; \
	venv/bin/python -m pip wheel --quiet --no-deps ./source; rm -rf source; \
	venv/bin/python -m pip install --quiet --requirement "$(CURDIR)/requirements.lock" *.whl; \
	venv/bin/pytest --ignore=tests/test_experiments.py

$(VENV)/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	touch $@

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
