# Every target sets up what it needs, in .venv*/ and build/. docs/contributing.md describes them.

PYTHON ?= python3
CHIPS ?= v5e v6e v5p v4
# Only with TPU=required does `make test-all` install libtpu and run tests/tpu.
TPU ?= off
# How many jobs the tests run at a time. It is one more than two cores, since jobs also wait.
JOBS ?= 3
BIN := $(CURDIR)/.venv/bin
REPORTS := build/reports
BACKPORT_SOURCES := $(shell find -L backport/csrc backport/xla_philox* backport/setup.py \
	backport/pyproject.toml -type f -not -name '*.pyc' -not -name '*.so' -not -path '*.egg-info/*')
PYTHON_VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
PYTHON_TAG := cp$(subst .,,$(PYTHON_VERSION))
# A build is for one Python and one torch, whose version completes this name.
WHEEL := build/$(PYTHON_TAG)-torch
JOINED := build/$(PYTHON_TAG)-joined
OLD_TORCH := .venv-$(PYTHON_TAG)-torch2.8
NEW_TORCH := .venv-new-torch
# It exists once `make test` has passed on the files as they are now.
TESTED := build/tested/$(shell git ls-files -zco --exclude-standard 2>/dev/null \
	| xargs -0r cksum 2>/dev/null | cksum | cut -d' ' -f1)

# Each folder of tests is a job, with a process of its own, so tests run in the same order each time.
# The longest come first, or one core would wait for the other at the end.
folders_with = $(sort $(shell grep -rl --include='test_*.py' '$1' tests | cut -d/ -f2))
SLOW := stand_in backends slow programs mutants examples second_compiler
LONG := backport trace run patches faults emulate series
QUICK := $(LONG) $(filter-out $(LONG) $(SLOW) tpu wheels,$(call folders_with,.))
PARTLY_SLOW := $(filter $(call folders_with,mark\.slow),$(QUICK))
UNIT := $(QUICK:%=unit/%)
UNIT_SLOW := $(SLOW:%=unit-slow/%) $(PARTLY_SLOW:%=unit-slow/%)

# Two workers of one run would compile the same graphs, so a run among other jobs gets only one.
WORKERS := 2
TOGETHER := -j$(JOBS) --keep-going --output-sync --no-print-directory WORKERS=1
RUN := $(BIN)/rngcert run --device xla --fork -n $(WORKERS)
PYTEST := $(BIN)/pytest -q --durations 3
# What `make check` runs on stock: generators, seeding, and whether sync() changes the numbers.
STOCK_RUN := GEN- SEED- EXEC-01
# What `make check-2.8` runs: numbers, seeding, Dynamo, scan and rows.
SHORT_RUN := CUDA-01 SEED-01 SEED-15 EXEC-04 EXEC-13 ROW-05
# What `make bit-generators` runs: the requirements that depend on where the bits come from.
# Large draws are slow, so STAT-16 has one cell for each way of using the bits, and STAT-17 its rates.
LARGE := rand-bfloat16 rand-float32 rand-float64 randn-float32 randn-float64 randn-complex64 \
	exponential_-float32 native_dropout-bfloat16 native_dropout-float32 randint-uint8 randint-int32 \
	randint-int64 randperm-int64 poisson-float32 gamma-float32 multinomial-replacement-float32
BITS_RUN := STAT-0 STAT-10 STAT-11 STAT-12 STAT-13 STAT-14 STAT-15 \
	$(LARGE:%=test_large_draw[%) test_huge_draw[uniform_- test_unlikely_classes \
	PHX- ROW- OP-07 OP-08 OP-09 OP-12 DEV-04 DEV-05
BITS := bit-generators/default bit-generators/three_fry

ifneq ($(filter-out %/python$(PYTHON_VERSION),$(wildcard .venv/lib/python*)),)
$(error .venv was made by another Python than $(PYTHON). Remove it, or name that one with PYTHON=)
endif

export PATH := $(BIN):$(PATH)
export PJRT_DEVICE := CPU
export RNGCERT_TPU_PYTHON := $(CURDIR)/.venv-tpu/bin/python
# A build that was killed would leave a lock in torch's own folder, and later runs would wait for ever.
export TORCH_EXTENSIONS_DIR := $(CURDIR)/build/extensions
# Without cached bytecode, each of the many new processes takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: check test test-all suite beside-stock accelerator bit-generators check-2.8 check-stock \
	dist docs lint unit unit-slow unit-tpu bench bench-tpu setup clean $(BITS) $(UNIT) $(UNIT_SLOW)

check: suite
	@$(MAKE) --no-print-directory beside-stock

test: .venv/.done
	$(MAKE) $(TOGETHER) lint suite $(UNIT)
	mkdir -p $(dir $(TESTED)) && touch $(TESTED)

# The jobs that install or build rngcert rewrite rngcert.egg-info, so they end before pytest reads it.
test-all:
	git rev-parse 2>/dev/null && test -f $(TESTED) || $(MAKE) test
	$(MAKE) $(TOGETHER) $(BITS) dist check-2.8 $(NEW_TORCH)/.torch beside-stock
	$(MAKE) $(TOGETHER) accelerator $(UNIT_SLOW)
ifeq ($(TPU),required)
	$(MAKE) unit-tpu
else
	@echo "Passed WITHOUT tests/tpu, which needs TPU=required: nothing was compiled for a TPU."
endif

# The whole suite on xla-philox, whose numbers must also be those of the built series.
suite: .venv/.backport
	rm -rf $(REPORTS)
	$(RUN) --import xla_philox --profile cuda --json $(REPORTS)/xla-philox.json
	$(BIN)/python ci/builds.py baseline > $(REPORTS)/series.json
	$(BIN)/rngcert gate $(REPORTS)/xla-philox.json --baseline $(REPORTS)/series.json

# This and the next take the report that `make suite` left. Stock fails, so its status is 1.
beside-stock: .venv/.backport
	$(RUN) $(STOCK_RUN:%=-k %) --json $(REPORTS)/stock.json || test $$? = 1
	@$(BIN)/rngcert report $(REPORTS)/stock.json $(REPORTS)/xla-philox.json --html $(REPORTS)/index.html

# The lowering that a TPU gets must give the same numbers.
accelerator: .venv/.backport
	XLA_RNG_LOWERING=accelerator $(RUN) --import xla_philox --profile cuda \
		--json $(REPORTS)/accelerator.json
	$(BIN)/rngcert gate $(REPORTS)/accelerator.json --baseline $(REPORTS)/xla-philox.json

# The bit generators that are not CUDA's, one on each lowering. With BITS_RUN= it is the whole profile.
bit-generators: $(BITS)
bit-generators/default: LOWERING := accelerator
bit-generators/three_fry: LOWERING := cpu
$(BITS): .venv/.backport
	XLA_RNG_BIT_GENERATOR=$(@F) XLA_RNG_LOWERING=$(LOWERING) \
		$(RUN) --import xla_philox --profile philox $(BITS_RUN:%=-k '%')

# A short run on torch_xla 2.8. With SHORT_RUN= it is the whole profile.
check-2.8: $(OLD_TORCH)/.backport
	$(OLD_TORCH)/bin/rngcert run --device xla --fork --import xla_philox --profile cuda \
		$(SHORT_RUN:%=-k %)
	$(OLD_TORCH)/bin/pytest -q tests/backport/test_loops.py -k another_partitioner

# Stock holds if it fails just as it is known to. `make test` runs a part of this, in tests/run:
# the whole is slow, and how stock's largest draws end depends on the machine's memory. Its
# exponential_ can also fail a case by chance: XLA:CPU chooses between two loops for it by the
# addresses of its buffers, and the two round the logarithm differently.
check-stock: .venv/.torch
	$(RUN) --expect ci/expectations/torch_xla-2.9.0.toml

# Wheels of rngcert and xla-philox, in dist/. They are then tried in new environments.
# The two builds of xla-philox differ only in their extensions, so one unpacks over the other.
# auditwheel leaves out the libraries that torch brings and has loaded by then.
dist: $(WHEEL)2.8/.done $(WHEEL)2.9/.done
	rm -rf $(JOINED) dist/rngcert-* dist/xla_philox-*-$(PYTHON_TAG)-*
	$(BIN)/uv build -q --no-build-isolation --python .venv -o dist .
	$(BIN)/wheel unpack -d $(JOINED) $(WHEEL)2.8/*.whl
	$(BIN)/wheel unpack -d $(JOINED) $(WHEEL)2.9/*.whl
	$(BIN)/wheel pack -d $(JOINED) $(JOINED)/*/
	$(BIN)/auditwheel repair --exclude 'libtorch*.so' --exclude libc10.so -w dist $(JOINED)/*.whl
	RNGCERT_DIST=dist $(BIN)/pytest -q tests/wheels

# The parts of the manual that are generated.
docs: .venv/.torch
	$(BIN)/python ci/builds.py table
	$(BIN)/python -m rngcert_conformance.spec docs/specification.md

lint: .venv/.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p rngcert -p rngcert_conformance -p cuda_rig -p xla_philox -m xla_philox_hook
	$(BIN)/mypy ci examples scoreboard backport/setup.py

unit:
	$(MAKE) $(TOGETHER) $(UNIT)

unit-slow:
	$(MAKE) $(TOGETHER) $(UNIT_SLOW)

# These compile whole models, on which LLVM's optimizer would spend most of their time.
unit-slow/bench unit-slow/examples unit-slow/programs unit-slow/slow: \
	export XLA_FLAGS := --xla_backend_optimization_level=0

$(UNIT): setup
	$(PYTEST) tests/$(@F) -m "not slow"

$(UNIT_SLOW): setup $(NEW_TORCH)/.done
	RNGCERT_NEW_TORCH_PYTHON=$(CURDIR)/$(NEW_TORCH)/bin/python \
		$(PYTEST) tests/$(@F) $(if $(filter $(@F),$(SLOW)),,-m slow)

# The TPU's tests take turns at libtpu, so two workers would wait for each other.
unit-tpu: setup .venv-tpu/.done
	$(BIN)/pytest -q tests/tpu

bench: setup
	$(BIN)/rngcert bench --device xla --import xla_philox --plot build/speed.svg

# The TPU compiler's estimates. Needs no chip.
bench-tpu: setup .venv-tpu/.done
	$(BIN)/rngcert bench --device xla --import xla_philox $(CHIPS:%=--compile-for %)

setup: .venv/.backport .venv/.done

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv

# Enough to build xla-philox and to run the suite, on any Python that torch_xla supports.
.venv/.torch: pyproject.toml | .venv/bin/uv
	$(BIN)/uv pip install --python .venv torch==2.9.0 torch_xla==2.9.0 -e '.[dist]'
	touch $@

.venv/.done: .venv/.torch
	$(BIN)/uv pip install -q --python .venv -e '.[dev]'
	touch $@

.venv/.backport: $(WHEEL)2.9/.done
	$(BIN)/uv pip install -q --python .venv --no-deps --reinstall $(<D)/*.whl
	touch $@

# ninja compiles only what has changed since the last build.
$(WHEEL)2.9/.done: $(BACKPORT_SOURCES) | .venv/.torch
	rm -rf $(@D)
	@echo "Compiling xla-philox, which takes about a minute the first time."
	$(BIN)/pip wheel -q --no-build-isolation --no-deps -w $(@D) ./backport
	touch $@

# It waits for .venv, so that two installs never write rngcert.egg-info at the same time.
$(OLD_TORCH)/.done: pyproject.toml | .venv/.torch
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/uv pip install -q --python $(@D) torch==2.8.0 torch_xla==2.8.1 -e '.[dist]'
	touch $@

# From a git URL of the working tree's files, so that each of the two builds tries a way to install.
$(WHEEL)2.8/.done: SNAPSHOT = git --git-dir=$(@D)/source.git --work-tree=.
$(WHEEL)2.8/.done: $(BACKPORT_SOURCES) | $(OLD_TORCH)/.done
	rm -rf $(@D) && git init -q --bare --template= $(@D)/source.git
	$(SNAPSHOT) add backport patches/files LICENSE
	$(SNAPSHOT) -c user.name=make -c user.email=make@localhost commit -qn --no-gpg-sign -m Sources
	PATH="$(CURDIR)/$(OLD_TORCH)/bin:$$PATH" pip wheel -q --no-build-isolation --no-deps \
		-w $(@D) "git+file://$(CURDIR)/$(@D)/source.git#subdirectory=backport"
	touch $@

$(OLD_TORCH)/.backport: $(WHEEL)2.8/.done
	$(BIN)/uv pip install -q --python $(@D) --no-deps --reinstall $(<D)/*.whl
	touch $@

$(NEW_TORCH)/.torch:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --no-compile torch==2.14.1
	touch $@

# Apart from torch, and after the jobs that also write rngcert.egg-info.
$(NEW_TORCH)/.done: pyproject.toml | $(NEW_TORCH)/.torch
	$(@D)/bin/pip install -q --no-compile torch==2.14.1 -e .
	touch $@

# The compiler that torch_xla 2.9.0 pins. Never in .venv, where torch_xla would load it.
.venv-tpu/.done: Makefile
	$(PYTHON) -m venv .venv-tpu
	.venv-tpu/bin/pip install -q libtpu==0.0.21 jax==0.7.1 jaxlib==0.7.1
	touch $@

clean:
	rm -rf .venv .venv-* build backport/build dist

include $(wildcard make/*.mk)
