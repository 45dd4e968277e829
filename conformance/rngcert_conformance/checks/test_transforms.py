"""Draws under autograd, `torch.func`, autocast, inference mode, dynamic shapes and export."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.stats as st
import torch
import torch.nn.functional as F
from torch import distributions, func

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import (
    SAMPLERS,
    SHAPE,
    compiled,
    dropout_of,
    ones,
    rand,
    seed_both,
    stream_left_alone,
)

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

#: Given ones and a function that multiplies them by noise, each returns that noise.
TRANSFORMS: dict[str, Callable[..., torch.Tensor]] = {
    "grad": lambda f, x: func.grad(lambda x: f(x).sum())(x),
    "vjp": lambda f, x: func.vjp(f, x)[1](x)[0],
    "jvp": lambda f, x: func.jvp(f, (x,), (x,))[1],
    "vmap": lambda f, x: func.vmap(f, randomness="different")(x),
    "vmap-of-grad": lambda f, x: TRANSFORMS["vmap"](func.grad(lambda x: f(x).sum()), x),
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


class NoisyGradient(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    @staticmethod
    def backward(_: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return torch.rand_like(gradients[0])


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


@pytest.mark.requirement("EXEC-20")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("name", ["rand", "dropout"])
def test_transform_draws_as_usual(backend: Backend, name: str, transform: str) -> None:
    x = ones(backend)
    numbers = calls(backend, MAPPED[name], x, x)
    seen = calls(backend, lambda x: TRANSFORMS[transform](MAPPED[name], x), x, x)
    expect.same(seen, numbers, "the numbers of the plain function")


@pytest.mark.requirement("EXEC-20")
@pytest.mark.presumes("OP-02", "SEED-04")
@pytest.mark.parametrize("transform", ["grad", "jvp", "vmap"])
def test_state_in_a_transform(backend: Backend, transform: str) -> None:
    def function(x: torch.Tensor) -> torch.Tensor:
        state = backend.get_rng_state()
        MAPPED["rand"](x)
        backend.set_rng_state(state)
        with backend.fork_rng():
            MAPPED["rand"](x)
        return MAPPED["rand"](x)

    numbers = calls(backend, MAPPED["rand"], ones(backend))
    seen = calls(backend, lambda x: TRANSFORMS[transform](function, x), ones(backend))
    expect.same(seen, numbers, "the numbers of a function that draws once")


@pytest.mark.requirement("EXEC-21")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("where", ["function", "hook"])
def test_draw_in_backward_pass(backend: Backend, where: str) -> None:
    def step(x: torch.Tensor) -> list[Any]:
        x = x.detach().requires_grad_()
        y = NoisyGradient.apply(x) if where == "function" else x.clone()
        if where == "hook":
            y.register_hook(torch.rand_like)
        before = torch.rand_like(x)
        y.backward(before)
        return [before, x.grad]

    x = ones(backend)
    numbers = calls(backend, lambda x: [torch.rand_like(x), torch.rand_like(x)], x, x)
    expect.same(calls(backend, step, x, x), numbers, "one stream through both passes")


@pytest.mark.requirement("EXEC-22")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", SAMPLERS)
def test_autocast(backend: Backend, name: str) -> None:
    numbers = calls(backend, SAMPLERS[name], ones(backend))
    with torch.autocast(backend.device.type, torch.bfloat16):
        seen = calls(backend, SAMPLERS[name], ones(backend))
    expect.same(seen, numbers, "the numbers drawn outside autocast", tolerance=1e-6)


@pytest.mark.requirement("EXEC-22")
@pytest.mark.presumes("OP-02")
def test_checkpoint_under_autocast(backend: Backend) -> None:
    dropout, identity = dropout_of(backend), torch.eye(SHAPE[1]).to(backend.device)
    x = ones(backend).requires_grad_()
    backend.manual_seed(1)
    with torch.autocast(backend.device.type, torch.bfloat16):
        y = backend.checkpoint(lambda x: dropout(x @ identity), x)
    y.backward(torch.ones_like(y))
    expect.same(x.grad, y.float(), "a gradient equal to the output", tolerance=1e-2)


@pytest.mark.requirement("EXEC-23")
@pytest.mark.presumes("OP-02")
def test_meta_draws(backend: Backend) -> None:
    x = torch.ones(SHAPE, device="meta")
    with stream_left_alone(backend):
        for name in ("rand", "randn", "randint", "uniform_", "normal_", "bernoulli_", "dropout"):
            expect.same(SAMPLERS[name](x).device.type, "meta", f"the device of {name}")


@pytest.mark.requirement("EXEC-23")
@pytest.mark.presumes("GEN-04")
@pytest.mark.parametrize("name", ["uniform_", "normal_"])
def test_meta_draw_with_generator(backend: Backend, name: str) -> None:
    generator = backend.generator(1)
    SAMPLERS[name](torch.ones(SHAPE, device="meta"), generator=generator)
    numbers = rand(backend, backend.generator(1))
    expect.same(rand(backend, generator), numbers, "the numbers of an unused generator")


@pytest.mark.requirement("EXEC-23")
@pytest.mark.presumes("OP-02")
def test_deferred_initialisation(backend: Backend) -> None:
    seed_both(backend, 1)
    weight = torch.nn.Linear(*SHAPE[::-1], bias=False, device=backend.device).weight.cpu()
    seed_both(backend, 1)
    deferred = torch.nn.Linear(*SHAPE[::-1], bias=False, device="meta")
    deferred.to_empty(device=backend.device).reset_parameters()
    expect.same(deferred.weight, weight, "the weights of a module built on the device")
