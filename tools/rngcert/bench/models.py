"""Whole models, for the costs that grow with their depth."""

from collections.abc import Callable

import torch
import torch.nn.functional as F

from rngcert_conformance.backend import Backend

#: Traces a training step, and returns the tensors that it computes.
Step = Callable[[], list[torch.Tensor]]


class _Checkpointed(torch.nn.Module):
    def __init__(self, backend: Backend, dropout: float) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(64, 64) / 8)
        self.checkpoint, self.dropout = backend.checkpoint, dropout

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.checkpoint(
            lambda x, w: F.dropout(torch.tanh(x @ w), self.dropout), x, self.weight
        )


def checkpointed(backend: Backend, layers: int, dropout: float) -> Step:
    """Checkpointed layers of `dropout(tanh(x @ w))` on 128 x 64, with the backward pass."""
    module = torch.nn.Sequential(*(_Checkpointed(backend, dropout) for _ in range(layers)))
    module.to(backend.device)
    x = torch.ones(128, 64).to(backend.device)

    def step() -> list[torch.Tensor]:
        module.zero_grad()
        module(x).sum().backward()
        return [weight.grad for weight in module.parameters() if weight.grad is not None]

    return step


def transformer(backend: Backend, layers: int, dropout: float, rms: bool = True) -> Step:
    """Encoder layers on 4 x 32 x 64, with the backward pass and a step of SGD.

    With `rms`, each block starts with an RMSNorm. Otherwise it ends with a LayerNorm, and the time
    that XLA's CPU backend takes to compile grows with the square of the depth, on stock too.
    """
    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, dropout, batch_first=True, norm_first=rms)
    for name in ("norm1", "norm2") if rms else ():
        setattr(layer, name, torch.nn.RMSNorm(64))
    module = torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
    module.to(backend.device)
    optimizer = torch.optim.SGD(module.parameters(), lr=0.01)
    x = torch.randn(4, 32, 64).to(backend.device)

    def step() -> list[torch.Tensor]:
        module(x).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        return list(module.parameters())

    return step
