"""Draws under autograd, `vmap`, inference mode, dynamic shapes and export."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.stats as st
import torch
import torch.nn.functional as F
from torch import distributions

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import SAMPLERS, compiled, ones, rand, seed_both

#: Each distribution in torch and in SciPy, as a function of one parameter.
REPARAMETERIZED: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "normal": (lambda a: distributions.Normal(a * 0, a), lambda a: st.norm(0, a)),
    "uniform": (lambda a: distributions.Uniform(a * 0, a), lambda a: st.uniform(0, a)),
    "exponential": (distributions.Exponential, lambda a: st.expon(scale=1 / a)),
    "gamma": (lambda a: distributions.Gamma(a, a * 0 + 1), st.gamma),
    "beta": (lambda a: distributions.Beta(a, a * 0 + 3), lambda a: st.beta(a, 3)),
}

MAPPED: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "rand": lambda x: torch.rand(x.shape, device=x.device) * x,
    "randn_like": torch.randn_like,
    "dropout": lambda x: F.dropout(x, 0.5),
}

SEEDING = {
    "torch": lambda backend: torch.manual_seed,
    "backend": lambda backend: backend.manual_seed,
}


class Noisy(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.draw = MAPPED[name]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.draw(x)


def calls(backend: Backend, function: Callable[..., Any], *inputs: torch.Tensor) -> list[Any]:
    """The result for each input after one seed, and the numbers that follow."""
    seed_both(backend, 1)
    return [*(expect.host(function(x)) for x in inputs), rand(backend)]


@pytest.mark.requirement("OP-20")
@pytest.mark.parametrize("name", REPARAMETERIZED)
def test_rsample_gradient(backend: Backend, name: str) -> None:
    make, reference = REPARAMETERIZED[name]
    backend.manual_seed(1)
    parameter = (ones(backend) * 2).requires_grad_()
    sample = make(parameter).rsample()
    sample.sum().backward()
    # The gradient is how fast the sample's quantile moves with the parameter.
    level = reference(2.0).cdf(sample.detach().cpu().double().numpy())
    slope = (reference(2.0001).ppf(level) - reference(1.9999).ppf(level)) / 0.0002
    expected = torch.from_numpy(np.asarray(slope)).float()
    expect.same(parameter.grad, expected, "the gradient of each sample", tolerance=1e-2)


@pytest.mark.requirement("EXEC-15")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("randomness", ["different", "same"])
@pytest.mark.parametrize("name", MAPPED)
def test_vmap(backend: Backend, name: str, randomness: str) -> None:
    mapped, x = torch.vmap(MAPPED[name], randomness=randomness), ones(backend)
    first, second, _ = numbers = calls(backend, mapped, x, x)
    rows = len(x) if randomness == "different" else 1
    expect.same(len(first.unique(dim=0)), rows, "the number of different rows")
    expect.different(second, first, "new numbers from the next call")
    expect.same(calls(backend, mapped, x, x), numbers, "the same numbers after the same seed")


@pytest.mark.requirement("EXEC-16")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", SAMPLERS)
def test_inference_mode(backend: Backend, name: str) -> None:
    numbers = calls(backend, SAMPLERS[name], ones(backend), ones(backend))
    outside = ones(backend)
    with torch.inference_mode():
        seen = calls(backend, SAMPLERS[name], outside, ones(backend))
    expect.same(seen, numbers, "the numbers drawn outside inference mode", tolerance=1e-6)


@pytest.mark.requirement("EXEC-17")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("how", SEEDING)
def test_seeding_in_compiled_code(backend: Backend, how: str) -> None:
    manual_seed, x = SEEDING[how](backend), ones(backend)

    def function(x: torch.Tensor) -> list[torch.Tensor]:
        before = torch.rand_like(x)
        manual_seed(5)
        return [before, torch.rand_like(x)]

    numbers = calls(backend, function, x, x, x)
    seen = calls(backend, compiled(backend, function), x, x, x)
    expect.same(seen, numbers, "the numbers of the plain function")


@pytest.mark.requirement("EXEC-18")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", MAPPED)
def test_dynamic_shapes(backend: Backend, name: str) -> None:
    inputs = [ones(backend, (rows, 64)) for rows in (4, 6, 4)]
    numbers = calls(backend, MAPPED[name], *inputs)
    torch.compiler.reset()
    # torch 2.9 would build its shape guards with a C++ compiler, which takes seconds.
    config, setting = torch._dynamo.config, "enable_cpp_symbolic_shape_guards"
    with config.patch({setting: False} if hasattr(config, setting) else {}):
        seen = calls(backend, backend.compile_dynamic(MAPPED[name]), *inputs)
    expect.same(seen, numbers, "the numbers of the plain function")


@pytest.mark.requirement("EXEC-19")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", MAPPED)
def test_export(backend: Backend, name: str) -> None:
    module, x = Noisy(name), ones(backend)
    numbers = calls(backend, module, x, x)
    exported = torch.export.export(module, (x,)).module()
    expect.same(calls(backend, exported, x, x), numbers, "the numbers of the plain module")
