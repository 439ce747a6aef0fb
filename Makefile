PYTHON ?= python3
BIN := .venv/bin
SAMPLE := wcell_tf/sample/yeast_mitochondria.tif

.PHONY: demo test lint compat

demo: .venv/base
	$(BIN)/python -m wcell_tf.interpolate $(SAMPLE) demo/slow.tif --factor=4 --preview=demo/slow.mp4 --overwrite

test: .venv/all
	$(BIN)/python -m pytest -q

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# TensorFlow 2.15 needs Python 3.11 or older.
compat: .venv/base .venv-compat/ready
	$(BIN)/python tests/compat/old_tensorflow.py record .venv-compat/expected.npz
	.venv-compat/bin/python tests/compat/old_tensorflow.py compare .venv-compat/expected.npz

.venv/base: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/all: .venv/base
	$(BIN)/pip install -q -e '.[formats,dask,jax,test]'
	touch $@

.venv-compat/ready:
	$(PYTHON) -m venv .venv-compat
	.venv-compat/bin/pip install -q 'tensorflow==2.15.*' tensorflow-addons==0.23.0 'tensorflow-serving-api==2.15.*'
	touch $@
