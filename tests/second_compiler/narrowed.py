"""Compiles StableHLO with IREE for the CPU, with 64-bit integers cut to 32 bits, and runs it."""

import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import torch

#: A graph whose loop has been miscompiled may never end.
SECONDS = 300
_FLAGS = (
    *("--iree-input-type=stablehlo", "--iree-input-demote-i64-to-i32"),
    *("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"),
    *("--iree-llvmcpu-target-cpu=generic", "--mlir-disable-threading"),
)
_TYPES = {torch.int32: "i32", torch.int64: "i32", torch.float32: "f32", torch.bfloat16: "bf16"}


def run(
    text: str, parameters: Sequence[torch.Tensor], like: Sequence[torch.Tensor], folder: Path
) -> list[torch.Tensor]:
    """The graph's results, which have the shapes and dtypes of `like`."""
    (folder / "graph.mlir").write_text(text)
    _call(folder, "iree-compile", *_FLAGS, "graph.mlir", "-o", "graph.vmfb")
    arguments = ["--device=local-sync", "--module=graph.vmfb", "--function=main"]
    for number, x in enumerate(parameters):
        data = x.to(_narrow(x.dtype)).flatten().view(torch.uint8)
        (folder / f"in{number}.bin").write_bytes(data.numpy().tobytes())
        kind = "x".join([*map(str, x.shape), _TYPES[x.dtype]])
        arguments.append(f"--input={kind}=@in{number}.bin")
    outputs = [folder / f"out{number}.bin" for number in range(len(like))]
    _call(folder, "iree-run-module", *arguments, *(f"--output=@{path}" for path in outputs))
    return [
        torch.frombuffer(bytearray(path.read_bytes()), dtype=_narrow(x.dtype))
        .view(x.shape)
        .to(x.dtype)
        for path, x in zip(outputs, like, strict=True)
    ]


def _narrow(dtype: torch.dtype) -> torch.dtype:
    return torch.int32 if dtype == torch.int64 else dtype


def _call(folder: Path, program: str, *arguments: str) -> None:
    command = [Path(sysconfig.get_path("scripts"), program), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=SECONDS)
    assert done.returncode == 0, done.stderr[:2000]
