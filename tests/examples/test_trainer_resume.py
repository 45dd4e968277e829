from collections.abc import Callable
from pathlib import Path

import torch
import torch_xla.core.xla_model as xm
from safetensors.torch import load_file
from transformers.trainer_pt_utils import safe_globals

import xla_philox  # noqa: F401


def saved_state(checkpoint: Path) -> int:
    with safe_globals():
        return torch.load(checkpoint / "rng_state.pth", weights_only=True)["xla"]


def seed_and_offset(state: int) -> tuple[int, int]:
    with torch.random.fork_rng(device_type="xla"):
        xm.set_rng_state(state)
        generator = torch.get_device_module("xla").default_generators[0]
        return generator.initial_seed(), generator.get_offset()


def test_resumed_run_equals_unbroken_run(run_example: Callable[..., str], tmp_path: Path) -> None:
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    unbroken = run_example("trainer_resume", whole)
    assert run_example("trainer_resume", broken, "--stop-after=3").startswith("step 3:")
    assert seed_and_offset(saved_state(broken / "checkpoint-3"))[1] > 0, "dropout drew nothing"
    assert run_example("trainer_resume", broken) == unbroken
    weights = [load_file(run / "checkpoint-6/model.safetensors") for run in (whole, broken)]
    torch.testing.assert_close(weights[0], weights[1], rtol=0, atol=0)


def test_checkpoint_from_stock_loads(run_example: Callable[..., str], tmp_path: Path) -> None:
    options = "--stop-after=1", "--no-gradient-checkpointing"
    run_example("trainer_resume", tmp_path, *options, backport=False)
    stock_state = saved_state(tmp_path / "checkpoint-1")
    assert 0 < stock_state < 2**64, "not stock's state: is this torch_xla a patched build?"
    assert run_example("trainer_resume", tmp_path, "--stop-after=2").startswith("step 2:")
    seed, offset = seed_and_offset(saved_state(tmp_path / "checkpoint-2"))
    assert seed == stock_state
    assert offset > 0
