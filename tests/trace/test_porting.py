"""docs/porting.md, with the stand-in in place of the GPU."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from rngcert.checkpoints import add_xla_state

from ..cuda_rig import stand_in

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def test_the_page_goes_from_a_differing_loss_to_an_equal_one(tmp_path):
    shutil.copy(ROOT / "examples" / "port.py", tmp_path)
    shutil.copy(HERE / "arithmetic.py", tmp_path)
    page = (ROOT / "docs" / "porting.md").read_text()
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", page, re.M | re.S))
    losses, statuses = [], []
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M):
        words, environment = shlex.split(line), None
        if words[-1] == "cuda":
            words.insert(2, "--import=arithmetic:install")
            environment = stand_in.environment()
        done = subprocess.run(
            [sys.executable, "-m", *words],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.stdout == shown, done.stderr
        losses += re.findall(r"^loss (\S+)$", done.stdout)
        statuses.append(done.returncode)
    cuda, xla, portable = losses
    assert cuda != xla == portable
    assert statuses == [0, 0, 1, 0, 0, 0]


@pytest.mark.parametrize("way", ["with_trainer", "with_accelerate", "with_dcp"])
def test_xla_goes_on_where_cuda_saved(results, way):
    """resuming.py runs the page's snippets."""
    cuda, xla = (results(group)["resuming"][way] for group in ("cuda", "xla"))
    assert torch.equal(xla, cuda) and len(cuda.unique()) == 5


def state(seed, offset):
    return torch.tensor([*(offset << 64 | seed).to_bytes(16, "little")], dtype=torch.uint8)


def test_each_rank_gets_the_state_of_the_gpu_that_it_drew_on(tmp_path):
    saved = {
        "rng_state_0.pth": {"cuda": [state(5, 0), state(5, 8)]},
        "rng_state_3.pth": {"cuda": [state(1, 0), state(2, 0)]},
        "rng_state_4.pth": {"cuda": state(1, 4), "xla": 9},
    }
    for name, states in saved.items():
        torch.save(states, tmp_path / name)
    for _ in range(2):
        add_xla_state(tmp_path)
        loaded = {path.name: torch.load(path) for path in sorted(tmp_path.iterdir())}
        assert [states.pop("xla") for states in loaded.values()] == [8 << 64 | 5, 2, 9]
        torch.testing.assert_close(loaded, {k: {"cuda": v["cuda"]} for k, v in saved.items()})


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"cpu": state(1, 0)}, "a GPU did not write it"),
        ({"cuda": torch.zeros(816, dtype=torch.uint8)}, "16-byte state"),
        ({"cuda": Path()}, "is damaged, or holds more than random states"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_none_is_changed(tmp_path, second, cause):
    with pytest.raises(FileNotFoundError, match="name the folder of one checkpoint"):
        add_xla_state(tmp_path)
    torch.save({"cuda": state(1, 4)}, tmp_path / "rng_state_0.pth")
    torch.save(second, tmp_path / "rng_state_1.pth")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=f"rng_state_1.pth .*{cause}"):
        add_xla_state(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
