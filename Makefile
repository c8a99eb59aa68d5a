# make                    detect objects in photos on the simulated accelerator   [MODEL=] [IMAGES=]
# make test               run tests/ and sim/
# make train              train a detector                                        [RECIPE=] [DATA=]
# make hw BOARD=pynq-z2   compile a bundle, and with Vivado its bitstream         [MODEL=] [FPS=]
# make bench              measure the accelerator and the tools against their baselines
# make lint               run ruff, mypy and Verilator's lint
# make lock               pin the dependencies again, after a change to pyproject.toml

PYTHON ?= python3
MODEL  ?= irdc-voc
BOARD  ?= pynq-z2
IMAGES ?= samples
RECIPE ?= $(if $(value DATA),finetune,scenes)

BIN   := .venv/bin
READY := .venv/ready

# A variable's text as one shell word, whatever it holds.
word-of = '$(subst ','\'',$(value $1))'
option  = $(if $(value $2),$1 $(call word-of,$2))

# IMAGES is one path, or else several paths and patterns.
images = $(if $(shell test -e $(call word-of,IMAGES) && echo one),$(call word-of,IMAGES),$(IMAGES))

.PHONY: demo setup test train hw bench lint lock

demo: hw
	$(BIN)/irdc detect $(call word-of,MODEL) $(images) --backend sim -o build/detections

# The demonstration needs no bitstream, even where there is a Vivado to make one.
demo: BUILD_FLAGS := --no-vivado

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --python $(BIN)/python -r requirements.lock -e .
	touch $@

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile tests sim

train: $(READY)
	$(BIN)/irdc train '$(RECIPE)' $(call option,--data,DATA)

hw: $(READY)
	$(BIN)/irdc build $(call word-of,MODEL) --board $(call word-of,BOARD) $(call option,--fps,FPS) $(BUILD_FLAGS)

bench: $(READY)
	$(BIN)/python benchmarks/toolchain.py
	$(BIN)/python benchmarks/accelerator.py
	$(BIN)/python benchmarks/matrix_unit.py
	$(BIN)/python benchmarks/finn_examples.py

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python .ci/lint_rtl.py

lock: $(READY)
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 \
	  --no-annotate --custom-compile-command "make lock" -o requirements.lock
