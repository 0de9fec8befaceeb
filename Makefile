PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# `make reproduce-table1 DATASETS=adult SEEDS=2`. ARGS passes anything else.
OPTIONS = $(if $(DATASETS),--datasets $(DATASETS)) $(if $(METHODS),--methods $(METHODS)) \
	$(if $(SEEDS),--seeds $(SEEDS)) $(if $(PROFILE),--profile $(PROFILE)) \
	$(if $(JOBS),--jobs $(JOBS)) $(if $(DEVICES),--devices $(DEVICES)) $(if $(OUT),--out $(OUT)) \
	$(if $(WANDB),--wandb) $(if $(SLURM),--slurm $(SLURM)) $(ARGS)

.PHONY: reproduce-table1 reproduce-table2 reproduce-null-sampling install test test-gpu test-slurm lint docs benchmark gpu-check

reproduce-table1 reproduce-table2 reproduce-null-sampling: reproduce-%: $(VENV)/.installed
	$(BIN)/fairbench reproduce $* $(strip $(OPTIONS))

install: $(VENV)/.installed

test: lint
	$(BIN)/python -m compileall -q fairbench # Dozens of tests start a process that imports it.
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal

test-gpu: $(VENV)/.installed-dev
	FAIRBENCH_TEST_GPU=1 $(BIN)/pytest -q tests/test_gpu.py

test-slurm: $(VENV)/.installed-dev
	FAIRBENCH_TEST_SLURM=1 tests/distributed/local_slurm.sh $(BIN)/pytest -q tests/distributed/test_slurm.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/.installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

gpu-check: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.gpu_check $(ARGS)

docs: $(VENV)/.installed
	$(BIN)/python -m benchmarks.publish

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
