# CUDA's own code as the reference. docs/cuda-reference.md explains these targets.

# The Python of the GPU's machine.
GPU_PYTHON ?= 3.12
KIT := build/gpu-kit
NEEDS := build/gpu-needs-$(GPU_PYTHON)

.PHONY: gpu-kit

# rngcert, tests/cuda_rig and all that they need but torch, for a machine with no network.
gpu-kit: $(NEEDS).tar.xz
	rm -rf $(KIT)
	$(BIN)/uv pip install -q --python $(BIN)/python --target $(KIT) --no-deps --reinstall .
	cp -r tests/cuda_rig tests/cuda_rig/run.sh $(KIT)
	cp $< $(KIT)/needs.tar.xz
	find $(KIT) -name __pycache__ -prune -exec rm -r {} +
	rm -r $(KIT)/rngcert_patches

$(NEEDS).tar.xz: pyproject.toml | .venv/.done
	rm -rf $(NEEDS)
	echo "torch; sys_platform == 'none'" | $(BIN)/uv pip install -q --python $(BIN)/python \
		--target $(NEEDS) --python-version $(GPU_PYTHON) --python-platform x86_64-manylinux_2_28 \
		--overrides - -r pyproject.toml $$(grep -o 'transformers==[0-9.]*' pyproject.toml)
	XZ_OPT=-2 tar -C $(NEEDS) --exclude './scipy/*/tests' -cJf $@.part .
	mv $@.part $@ && rm -r $(NEEDS)
