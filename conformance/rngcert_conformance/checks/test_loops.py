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

BODIES = {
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


@pytest.mark.requirement("EXEC-14")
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
