# `make` runs the default study and `make test` every check. Both set up .venv on first use.
PYTHON ?= python3
CORES ?= all
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: study test lint check-slurm bench docs

study: .venv/installed
	.venv/bin/snakemake --cores $(CORES)

test: lint
	.venv/bin/pytest -n 2 --dist loadgroup

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/snakemake --lint

check-slurm: .venv/installed
	.venv/bin/python tests/slurm/one_node.py .venv/bin/pytest tests/slurm/check.py

bench: .venv/installed
	.venv/bin/python benchmarks/speed.py
	.venv/bin/python benchmarks/stages.py
	.venv/bin/python benchmarks/interfaces.py

docs: .venv/installed
	.venv/bin/python docs/config_reference.py

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,dvc,slurm]'
	touch $@
