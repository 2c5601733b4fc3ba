# The recipes suit both sh and Windows' cmd: they use no Unix tool, and quote each program's path.
VENV ?= .venv
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := $(VENV)/Scripts
else
PYTHON ?= python3
BIN := $(VENV)/bin
endif
CRY := "$(BIN)/cry"

# CORPUS: a local archive or folder of donateacry. COPIES: a folder with all the public sets.
CORPUS ?=
COPIES ?=
WORK ?= work

.PHONY: install demo demo-model test reproduce published detector bundle bench bench-monitor

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --no-compile -c constraints.txt -e ".[train,pretrained,listen,review,verifier,dev]"
	$(PYTHON) -c "open('$@', 'w').close()"

demo-model: install
	$(CRY) prepare --workdir demo --config synthetic
	$(CRY) train --workdir demo
	$(CRY) evaluate --workdir demo --expect .ci/expected/synthetic.yaml

# A target of its own, since make looks for the model before it runs any line of a recipe.
demo: demo-model
	$(CRY) predict demo/data/cry-sources/synthetic/synthetic-00-0.wav --model $(lastword $(sort $(wildcard demo/runs/*/model)))

test: install
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/pytest"

reproduce: install
	$(CRY) prepare --workdir $(WORK)/grouped $(if $(CORPUS),--source "$(CORPUS)")
	$(CRY) train --workdir $(WORK)/grouped
	$(CRY) evaluate --workdir $(WORK)/grouped

published: install
	"$(BIN)/python" benchmarks/published.py --workdir $(WORK)/published $(if $(CORPUS),--source "$(CORPUS)")

# The network is too small to gain from a second thread.
detector: export OMP_NUM_THREADS = 1
detector: install
	$(CRY) train-detector --workdir $(WORK)/detector $(if $(COPIES),--source "$(COPIES)")

# make bundle KIND=classifier MODEL=work/grouped/runs/001-default/model
bundle:
	$(PYTHON) -c "import json, sys; kind = json.load(open(sys.argv[1], 'rb'))['kind']; sys.exit(0 if kind == '$(KIND)' else 'This model needs KIND=' + kind)" "$(MODEL)/model.json"
	$(PYTHON) -c "import shutil, sys; shutil.copytree(*sys.argv[1:], dirs_exist_ok=True)" "$(MODEL)" cry_classifier/bundled/$(KIND)
	$(if $(filter detector,$(KIND)),$(PYTHON) -c "import os; os.replace(*(f'cry_classifier/bundled/{to}/anchor.safetensors' for to in ('detector', 'anchor')))")

bench: install
	"$(BIN)/python" benchmarks/speed.py $(if $(CORPUS),--source "$(CORPUS)")
	"$(BIN)/python" benchmarks/diary_scale.py --workdir $(WORK)/bench/diary
	"$(BIN)/python" benchmarks/detect_speed.py --workdir $(WORK)/bench $(if $(COPIES),--source "$(COPIES)")

# It needs ffmpeg, mosquitto and mediamtx, and the homes that `make bench` writes.
bench-monitor: install
	"$(BIN)/python" benchmarks/monitor_delay.py $(WORK)/bench/home-10.wav
	"$(BIN)/python" benchmarks/monitor_outages.py
	"$(BIN)/python" benchmarks/monitor_month.py $(WORK)/bench/home-1.wav
