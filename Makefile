PYTHON ?= python3
UV := .tools/bin/uv
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# Trust the machine's certificates, as pip does, and wait for large wheels.
export UV_SYSTEM_CERTS ?= 1
export UV_HTTP_TIMEOUT ?= 300
export HOROVOD_CMAKE := $(CURDIR)/src/nmt/pipeline/cluster/horovod-cmake.sh
EXTRAS ?= horovod sample similarity corpora
PYTEST := pytest -n 2 --dist worksteal
OUTSIDE := .tools/reference/installed .tools/comet/installed $(if $(shell command -v micromamba),.tools/llama/model.gguf) $(if $(shell command -v redis-server),.tools/weblate/installed) $(if $(shell command -v npm),.tools/node_modules/@formatjs)
# The tests start hundreds of commands, and each would compile nmt anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install tools test test-integration test-external test-quality test-all test-installs lint docs

run: install
	@test -e .git || git init --quiet
	dvc repro

install: .venv/installed

test: lint
	$(PYTEST) -m "not (integration or external or quality)"

test-integration test-quality: test-%: install
	$(PYTEST) -m $*

test-external: install $(OUTSIDE)
	$(PYTEST) -m external

test-all: lint $(OUTSIDE)
	$(PYTEST)

test-installs: install
	tests/installs.sh

docs: install
	python -m nmt.pipeline.project.params.reference > docs/parameters.md

lint: install
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache

.venv/installed: pyproject.toml | tools $(UV)
	$(UV) sync --python .tools/bin/python $(addprefix --extra ,$(EXTRAS))
	$(if $(filter gpu,$(EXTRAS)),nmt install-horovod)
	@touch $@

# PyTorch and transformers, which the external tests compare nmt's importers with. nmt itself needs neither.
.tools/reference/installed: | $(UV)
	$(PYTHON) -m venv .tools/reference
	.tools/reference/bin/pip install --quiet --disable-pip-version-check torch==2.13.0 transformers sentencepiece protobuf
	@touch $@

# For the external test of a language model as teacher: llama.cpp, and a small model in its format.
.tools/llama/model.gguf: | .tools/reference/installed
	test -e .tools/llama/bin/llama-server || micromamba create --yes --quiet --prefix $(CURDIR)/.tools/llama --channel conda-forge 'llama.cpp=*=cpu*'
	.tools/reference/bin/pip install --quiet --disable-pip-version-check gguf
	.tools/reference/bin/python tests/model/to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct $@

# For the external test of the manual's recipe for COMET.
.tools/comet/installed: | $(UV)
	$(UV) venv --quiet --clear .tools/comet
	$(UV) pip install --quiet --no-config --python .tools/comet unbabel-comet 'setuptools<81' 'sentencepiece<0.2.2' torch==2.13.0
	@touch $@

# For the external test with the real Weblate, which makes no backups there.
.tools/weblate/installed: | $(UV)
	$(UV) venv --quiet --clear --python '>=3.12' .tools/weblate
	echo borgbackup | $(UV) pip install --quiet --python .tools/weblate --excludes /dev/stdin 'weblate[postgres]==2026.10.1' psycopg-binary
	@touch $@

# Outside readers for the external tests. They also use java, aapt2 and soffice, where those are installed.
.tools/node_modules/@formatjs: | $(UV)
	npm install --silent --no-package-lock --prefix .tools i18next @formatjs/icu-messageformat-parser

$(UV): | tools
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv==0.13.15

tools:
	@command -v $(firstword $(CXX)) >/dev/null || { echo "Horovod needs a C++ compiler: install one, as with 'sudo apt-get install g++', and run make again." >&2; exit 1; }
	@command -v git >/dev/null || { echo "DVC needs git: install it, as with 'sudo apt-get install git', and run make again." >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || { echo "nmt needs Python 3.11 to 3.13: name one, as in 'make run PYTHON=python3.11'." >&2; exit 1; }
