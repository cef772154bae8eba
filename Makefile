# Every target first makes .venv, with the versions pinned in constraints.txt.
PYTHON ?= python3
TASK ?= CamRestaurants
EXTRAS := dask,excel,minari,mo,onnx,sb3,dev
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# These run apart, with numba's bounds checks on and an empty cache.
# The last fails if any compiled function has not run.
BOUNDED := tests/dialogue/test_properties.py tests/learners/test_shared.py \
	tests/learners/test_replay.py tests/learners/hybrid/test_models.py \
	tests/commands/study/test_as_published.py::test_the_compiled_loop_learns_what_the_general_one_does \
	tests/test_bounds.py

.PHONY: balance test lint test-bounds test-oldest benchmark calibration figures

balance: .venv/runtime
	$(BIN)/mogp balance $(TASK)

# Two test processes fill two cores, so threads and default workers of their own only cost time.
test: .venv/development
	$(BIN)/python -m compileall -q mogp  # once, for the tests that start a new Python
	$(MAKE) --jobs 2 --output-sync --no-print-directory lint test-bounds
	OMP_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1 $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile \
		$(addprefix --deselect ,$(BOUNDED))

test-bounds: .venv/development
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
		NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$$cache $(BIN)/pytest --quiet $(BOUNDED)

lint: .venv/development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests, with each dependency at the lower bound that pyproject.toml states.
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	grep -oE '[a-z0-9-]+(\[\w+\])?>=[0-9.]+' pyproject.toml | sed -E 's/(\[.*)?>=/==/' > .venv-oldest/oldest.txt
	.venv-oldest/bin/python -m pip install --quiet --constraint .venv-oldest/oldest.txt \
		--editable ".[$(EXTRAS)]"
	.venv-oldest/bin/pytest --quiet --numprocesses 2 --dist loadfile

benchmark: .venv/development
	$(BIN)/python -m benchmarks.performance

calibration: .venv/development
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.calibration.dialogue verdicts
	$(BIN)/python -m benchmarks.calibration.dialogue margins --seed 100
	$(BIN)/python -m pip install --quiet --no-deps icu-sepsis==2.0.1  # for its data alone
	$(BIN)/python -m benchmarks.offline.truth
	$(BIN)/python -m benchmarks.offline.calibration

figures: .venv/development
	$(BIN)/python -m benchmarks.readme_figure
	$(BIN)/python -m benchmarks.tutorial_figures
	$(BIN)/python -m benchmarks.study.figures
	$(BIN)/python -m benchmarks.kernels.comparison

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$(EXTRAS)]"
	touch $@ .venv/runtime
