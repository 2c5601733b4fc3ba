PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CRY := $(BIN)/cry

# CORPUS: a local archive or folder of donateacry. COPIES: a folder with all the public sets.
CORPUS ?=
COPIES ?=
WORK ?= work

.PHONY: install demo test reproduce published detector bundle bench

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e ".[train,pretrained,listen,verifier,dev]"
	touch $@

demo: install
	$(CRY) prepare --workdir demo --config synthetic
	$(CRY) train --workdir demo
	$(CRY) evaluate --workdir demo --expect .ci/expected/synthetic.yaml
	$(CRY) predict demo/data/cry-sources/synthetic/synthetic-00-0.wav \
		--model "$$(ls -d demo/runs/*/model | tail -n 1)"

test: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest

reproduce: install
	$(CRY) prepare --workdir $(WORK)/grouped $(if $(CORPUS),--source "$(CORPUS)")
	$(CRY) train --workdir $(WORK)/grouped
	$(CRY) evaluate --workdir $(WORK)/grouped

published: install
	$(BIN)/python benchmarks/published.py --workdir $(WORK)/published $(if $(CORPUS),--source "$(CORPUS)")

# The network is too small to gain from a second thread.
detector: install
	OMP_NUM_THREADS=1 $(CRY) train-detector --workdir $(WORK)/detector $(if $(COPIES),--source "$(COPIES)")

# make bundle KIND=classifier MODEL=work/grouped/runs/001-default/model
bundle:
	test -f "$(MODEL)/model.json" && grep -q '"kind": "$(KIND)"' "$(MODEL)/model.json"
	mkdir -p cry_classifier/bundled/$(KIND)
	cp "$(MODEL)"/* cry_classifier/bundled/$(KIND)/

bench: install
	$(BIN)/python -m pip install --quiet --no-deps torch-vggish-yamnet
	$(BIN)/python benchmarks/speed.py $(if $(CORPUS),--source "$(CORPUS)")
