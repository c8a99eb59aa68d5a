# make                    detect objects in photos on the simulated accelerator   [MODEL=] [IMAGES=]
# make hw BOARD=pynq-z2   compile a bundle, and with Vivado its bitstream
#                                                        [MODEL=] [FPS=] [SCHEDULE=] [HARDWARE=]
# make train              train a detector                               [RECIPE=] [DATA=] [START=]
# make test               run tests/ and sim/
# make light              install what compiles, simulates and detects: all that the first two need
# make setup              install everything, with PyTorch and the test tools
# make bench              measure the accelerator and the tools against their baselines
# make lint               run ruff, mypy and Verilator's lint
# make lock               pin the dependencies again, after a change to pyproject.toml
# make zoo                export the shipped models again, after a change to them or to the exporter

PYTHON ?= python3
MODEL  ?= irdc-voc
BOARD  ?= pynq-z2
IMAGES ?= samples
RECIPE ?= $(if $(value DATA),finetune,scenes)

BIN   := .venv/bin
LIGHT := .venv/light
READY := .venv/ready

INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode \
  --constraints requirements.lock -e .

# A variable's text as one shell word, whatever it holds.
word-of = '$(subst ','\'',$(value $1))'
option  = $(if $(value $2),$1 $(call word-of,$2))

# IMAGES is one path, or else several paths and patterns.
images = $(if $(shell test -e $(call word-of,IMAGES) && echo one),$(call word-of,IMAGES),$(IMAGES))

# Only a model that has still to be exported needs PyTorch.
exported = $(shell m=$(call word-of,MODEL); test -d "model/zoo/$$m" -o -f "$$m/bundle.json" \
  -o "$${m%onnx}" != "$$m" && echo yes)

# Unless a recipe is named, DATA fine-tunes the accurate detector.
ifeq ($(origin RECIPE) $(RECIPE),file finetune)
START ?= irdc-voc-l
endif

# HARDWARE knows its board.
board = $(if $(and $(value HARDWARE),$(filter file,$(origin BOARD))),,--board $(call word-of,BOARD))

.PHONY: demo light setup test train hw bench lint lock zoo

demo: hw
	$(BIN)/irdc detect $(call word-of,MODEL) $(images) --backend sim -o build/detections

# The demonstration needs no bitstream, even where there is a Vivado to make one.
demo: BUILD_FLAGS := --no-vivado

light: $(LIGHT)

setup: $(READY)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

$(LIGHT): pyproject.toml requirements.lock requirements.excluded | $(BIN)/uv
	$(INSTALL) --excludes requirements.excluded
	touch $@

$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --group dev
	touch $(LIGHT) $@

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder \
	  sim tests

train: $(READY)
	$(BIN)/irdc train '$(RECIPE)' $(call option,--data,DATA) \
	  $(if $(value START),--set start=$(call word-of,START))

hw: $(if $(exported),$(LIGHT),$(READY))
	$(BIN)/irdc build $(call word-of,MODEL) $(board) $(call option,--fps,FPS) \
	  $(call option,--schedule,SCHEDULE) $(call option,--hardware,HARDWARE) $(BUILD_FLAGS)

bench: $(READY)
	$(BIN)/python benchmarks/toolchain.py
	$(BIN)/python benchmarks/accelerator.py
	$(BIN)/python benchmarks/matrix_unit.py
	$(BIN)/python benchmarks/finn_examples.py
	$(BIN)/python benchmarks/looped.py

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python .ci/lint_rtl.py

lock: $(READY)
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 \
	  --no-annotate --custom-compile-command "make lock" -o requirements.lock

zoo: $(READY)
	$(BIN)/python .ci/export_zoo.py
