"""Loops that a backend traces once must draw as the Python loop does."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.nn.functional as F

from rngcert_conformance import expect
from rngcert_conformance.backend import GraphBackend
from rngcert_conformance.samplers import SHAPE, ones, rand

STEPS = 3


def with_fixed_noise(carry: torch.Tensor, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    with torch.random.fork_rng():
        torch.manual_seed(5)
        noise = torch.rand_like(x)
    return carry + torch.rand_like(x), noise * x


BODIES = {
    "seeded": with_fixed_noise,
    "rand": lambda carry, x: (carry + torch.rand_like(x), torch.rand_like(x) * x),
    "dropout": lambda carry, x: (carry + F.dropout(x, 0.5), F.dropout(carry * x, 0.75)),
}


def python_scan(function: Callable[..., Any], carry: Any, inputs: torch.Tensor) -> tuple[Any, Any]:
    outputs = []
    for x in inputs:
        carry, output = function(carry, x)
        outputs.append(output)
    return carry, torch.stack(outputs)


def python_accumulation(
    loss: Callable[..., torch.Tensor], batches: torch.Tensor, model: torch.nn.Module
) -> torch.Tensor:
    mean = torch.stack([loss(batch) for batch in batches]).mean()
    mean.backward()
    return mean


@pytest.mark.requirement("EXEC-13")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("body", BODIES)
def test_scan(backend: GraphBackend, body: str) -> None:
    runs = []
    for scan in (python_scan, backend.scan):
        backend.manual_seed(1)
        results = []
        for _ in range(2):
            start = ones(backend).requires_grad_()
            inputs = ones(backend, (STEPS, *SHAPE)).requires_grad_()
            carry, outputs = scan(BODIES[body], start, inputs)
            (carry.sum() + outputs.sum()).backward()
            backend.sync()
            results += expect.host([carry, outputs, start.grad, inputs.grad, rand(backend)])
        runs.append(results)
    what = "the loop's carry, outputs, two gradients and next draw, twice"
    expect.same(runs[1], runs[0], what, tolerance=1e-6)


@pytest.mark.requirement("EXEC-13")
@pytest.mark.presumes("GEN-04")
def test_scan_with_generator(backend: GraphBackend) -> None:
    def body(carry: torch.Tensor, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return carry * x, carry * torch.rand(SHAPE, device=backend.device, generator=generator)

    runs = []
    for scan in (python_scan, backend.scan):
        generator = backend.generator(1)
        _, outputs = scan(body, ones(backend), ones(backend, (STEPS, *SHAPE)))
        runs.append(expect.host([outputs, generator.get_state()]))
    expect.same(runs[1], runs[0], "the loop's outputs and state")


@pytest.mark.requirement("EXEC-14")
@pytest.mark.presumes("OP-02")
def test_seeding_in_accumulated_step(backend: GraphBackend) -> None:
    def loss(batch: torch.Tensor) -> torch.Tensor:
        first = torch.rand_like(batch)
        backend.manual_seed(2)
        return model(first * torch.rand_like(batch) * batch).sum()

    model = torch.nn.Linear(SHAPE[1], 1, bias=False).to(backend.device)
    runs = []
    for accumulate in (python_accumulation, backend.accumulate_gradients):
        model.zero_grad()
        backend.manual_seed(1)
        batches = ones(backend, (STEPS, *SHAPE))
        backend.sync()
        accumulate(loss, batches, model)
        runs.append(expect.host([model.weight.grad, rand(backend)]))
    expect.same(runs[1], runs[0], "the loop's gradient and next draw", tolerance=1e-5)


@pytest.mark.requirement("EXEC-14")
@pytest.mark.presumes("OP-02")
def test_gradient_accumulation(backend: GraphBackend) -> None:
    model = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(SHAPE[1], 1, bias=False))
    weight = torch.nn.init.ones_(model.to(backend.device).get_parameter("1.weight"))
    runs = []
    for accumulate in (python_accumulation, backend.accumulate_gradients):
        backend.manual_seed(1)
        results = []
        for _ in range(2):
            model.zero_grad()
            batches = ones(backend, (STEPS, *SHAPE))
            backend.sync()
            loss = accumulate(lambda batch: model(batch).sum(), batches, model)
            backend.sync()
            results += expect.host([loss, weight.grad, rand(backend)])
        runs.append(results)
    expect.same(runs[1], runs[0], "the loop's loss, gradient and next draw, twice", tolerance=1e-5)
