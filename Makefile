# make demo   report on a folder of source code   [FOLDER=path] [MODEL=provider/name]
# make test   run the tests                       [ALL=1 adds those that install flowc or the extension]
#                                                 [SERVICES=1 adds those of PostgreSQL and Temporal]
# make lint   check style, types and layering
# make bench  measure flowc beside its peers      [ONLY=loop,map] [FLOWC_ONLY=1] [PUBLISH=1]
# make soak   run the random tests at length      [FLOWC_SOAK=20] [FLOWC_SOAK_SEED=n]
#             (make mutants checks that they catch deliberate bugs)
# make conformance   run ../shared/conformance    [ON=sqlite|postgres|temporal] [CASES=path]
#
# Each sets up what it needs in .venv first. PostgreSQL and Temporal are installed with micromamba.

PYTHON ?= python3
FOLDER ?= .
BIN := .venv/bin
WITH_SERVICES := $(BIN)/python .ci/with-services

# The shell reads these from its environment, so a path may hold spaces and quotes.
export FOLDER MODEL

.PHONY: demo test lint bench soak mutants conformance

demo: .venv/has-flowc
	@$(BIN)/flowc run examples/code_report/report.flow folder="$$FOLDER" \
		$(if $(MODEL),--flow reviewed --model "$$MODEL")

test: .venv/has-dev-tools
	$(if $(SERVICES),$(WITH_SERVICES) )$(BIN)/pytest -q -n auto --dist loadfile $(if $(ALL),,-m "not installs")

conformance: .venv/has-dev-tools
	$(if $(filter sqlite,$(ON)),,$(WITH_SERVICES) )$(BIN)/python -m tests.conformance \
		$(ON:%=--on %) $(CASES)

soak: .venv/has-dev-tools
	@export FLOWC_SOAK=$${FLOWC_SOAK:-20} \
		FLOWC_SOAK_SEED=$${FLOWC_SOAK_SEED:-$$($(BIN)/python -c 'import secrets; print(secrets.randbits(32))')}; \
	echo "To repeat: make soak FLOWC_SOAK=$$FLOWC_SOAK FLOWC_SOAK_SEED=$$FLOWC_SOAK_SEED"; \
	$(BIN)/pytest -q tests/generated tests/faults tests/fuzz

mutants: .venv/has-dev-tools
	$(BIN)/python -m tests.generated.mutants

lint: .venv/has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/flowc fmt --check examples flowc/starter stdlib
	$(BIN)/mypy -p flowc
	$(BIN)/lint-imports

BENCH_NEEDS_SERVICES = $(if $(ONLY),$(findstring postgres,$(ONLY))$(findstring throughput,$(ONLY)),1)

bench: .venv/has-dev-tools $(if $(FLOWC_ONLY),,.venv-peers/has-peers)
	@$(if $(BENCH_NEEDS_SERVICES),$(WITH_SERVICES)) \
		$(BIN)/python -m benchmarks $(if $(ONLY),--only '$(ONLY)') \
		$(if $(FLOWC_ONLY),--flowc-only) $(if $(PUBLISH),--publish)

.venv-peers/has-peers: benchmarks/requirements.txt | .venv/has-flowc
	$(BIN)/python -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

.venv/has-flowc: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("flowc needs Python 3.11 or later; name one with PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/has-dev-tools: .venv/has-flowc
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
