"""Seeding and saving the default generator."""

import io

import pytest
import torch

from rngcert_conformance import expect, fresh
from rngcert_conformance.backend import Backend, Source
from rngcert_conformance.samplers import SHAPE, dropout_of, ones, rand, seed_the_cpu_apart

EARLY_SEEDING = {
    "torch": lambda backend: torch.manual_seed(5),
    "backend": lambda backend: backend.manual_seed(5),
    "manual_seed": lambda backend: backend.module.manual_seed(5),
    "manual_seed_all": lambda backend: backend.module.manual_seed_all(5),
}


def save_and_draw(backend: Backend) -> tuple[bytes, torch.Tensor]:
    backend.manual_seed(2**63 + 1)
    before = rand(backend)
    file = io.BytesIO()
    torch.save(backend.get_rng_state(), file)
    following = rand(backend)
    if torch.equal(following, before):
        pytest.skip("cannot be judged, since rand does not advance (see OP-02)")
    return file.getvalue(), following


def draw_after_loading(backend: Backend, saved: bytes) -> torch.Tensor:
    backend.set_rng_state(torch.load(io.BytesIO(saved), weights_only=True))
    return rand(backend)


def first_draw_on_each_device(backend: Backend) -> list[torch.Tensor]:
    backend.request_devices(4)
    devices = backend.devices() if "multi_device" in backend.features else [backend.device]
    return [torch.rand(SHAPE, device=device).cpu() for device in devices]


def train_step(backend: Backend, weights: torch.Tensor) -> torch.Tensor:
    weights = weights.detach().requires_grad_()
    dropout_of(backend)(weights).square().sum().backward()
    assert weights.grad is not None
    updated = weights.detach() - weights.grad / 64
    backend.sync()
    return updated


@pytest.mark.requirement("SEED-01")
def test_torch_manual_seed(backend: Backend) -> None:
    runs = []
    for seed, cpu_seed in [(1, 10), (1, 11), (2, 10)]:
        torch.manual_seed(seed)
        seed_the_cpu_apart(backend, cpu_seed)
        runs.append(rand(backend))
    expect.same(runs[1], runs[0], "the same numbers after the same seed, whatever the CPU's seed")
    expect.different(runs[2], runs[0], "other numbers after another seed")


@pytest.mark.requirement("SEED-02")
@pytest.mark.presumes("OP-02")
def test_torch_seed(backend: Backend) -> None:
    seed = torch.seed()
    seed_the_cpu_apart(backend, 10)
    numbers = rand(backend)
    backend.manual_seed(seed)
    seed_the_cpu_apart(backend, 11)
    repeats = torch.equal(rand(backend), numbers)
    expect.that(repeats, "the numbers of the seed that torch.seed() returned", "other numbers")


@pytest.mark.requirement("SEED-03")
@pytest.mark.presumes("OP-02", "OP-03")
@pytest.mark.parametrize("seed", [-1, -(2**63)])
def test_default_seed_wraps(backend: Backend, seed: int) -> None:
    backend.manual_seed(seed + 2**64)
    numbers = rand(backend)
    backend.manual_seed(seed)
    expect.same(rand(backend), numbers, "the numbers of the wrapped seed")


@pytest.mark.requirement("SEED-04")
@pytest.mark.presumes("OP-02")
def test_state_saved_mid_step(backend: Backend) -> None:
    backend.manual_seed(1)
    rand(backend)
    state = backend.get_rng_state()
    runs = []
    for _ in range(2):
        first = rand(backend)
        backend.sync()
        runs.append([first, rand(backend)])
        backend.set_rng_state(state)
    expect.same(runs[1], runs[0], "the draws that followed the save")


@pytest.mark.requirement("SEED-04")
@pytest.mark.presumes("OP-02")
def test_restoring_spares_earlier_draws(backend: Backend) -> None:
    backend.manual_seed(1)
    numbers = [rand(backend), rand(backend)]
    backend.manual_seed(1)
    first = torch.rand(SHAPE, device=backend.device)
    state = backend.get_rng_state()
    backend.manual_seed(2)
    backend.set_rng_state(state)
    expect.same([first, rand(backend)], numbers, "the numbers of an unbroken run")


@pytest.mark.requirement("SEED-05")
def test_state_in_new_process(unloaded: Source) -> None:
    saved, following = fresh.run(unloaded, save_and_draw)
    resumed = fresh.run(unloaded, draw_after_loading, saved=saved)
    expect.same(resumed, following, "the numbers that follow in the first process")


@pytest.mark.requirement("SEED-06")
@pytest.mark.presumes("OP-02")
def test_training_resumes(backend: Backend) -> None:
    dropout_of(backend)  # The first call tries the op, which must not fall between seeded draws.
    backend.manual_seed(1)
    unbroken = ones(backend)
    for _ in range(4):
        unbroken = train_step(backend, unbroken)

    backend.manual_seed(1)
    weights = train_step(backend, train_step(backend, ones(backend)))
    state, saved = backend.get_rng_state(), weights.cpu()
    backend.sync()  # Writing a checkpoint runs pending work once more than training does.
    weights = train_step(backend, train_step(backend, weights))
    expect.same(weights, unbroken, "the weights of a run that never saved")

    backend.manual_seed(2)
    backend.set_rng_state(state)
    weights = train_step(backend, train_step(backend, saved.to(backend.device)))
    expect.same(weights, unbroken, "the weights of an unbroken run")


@pytest.mark.requirement("SEED-07")
def test_fixed_default_seed(unloaded: Source) -> None:
    draws = [draw for _ in range(2) for draw in fresh.run(unloaded, first_draw_on_each_device)]
    agree = all(torch.equal(draw, draws[0]) for draw in draws)
    expect.that(agree, "the same first draw in each process and on each device", "different ones")


@pytest.mark.requirement("SEED-08")
@pytest.mark.fresh_process
@pytest.mark.parametrize("how", EARLY_SEEDING)
def test_seeding_is_lazy(backend: Backend, how: str) -> None:
    EARLY_SEEDING[how](backend)
    expect.that(not backend.is_started(), "the runtime not to start", "a started runtime")
    numbers = rand(backend)
    expect.that(
        backend.is_started(), "the runtime to start at the first draw", "an unstarted runtime"
    )
    backend.manual_seed(5)
    expect.same(numbers, rand(backend), "the numbers of the early seed")


@pytest.mark.requirement("SEED-09")
@pytest.mark.fresh_process
@pytest.mark.parametrize("order", ["all-one", "one-all", "all-one-all", "one-all-one"])
def test_early_seeds_in_order(backend: Backend, order: str) -> None:
    backend.request_devices(4)
    current = others = 0
    for seed, scope in enumerate(order.split("-"), start=1):
        if scope == "all":
            backend.module.manual_seed_all(seed)
            current = others = seed
        else:
            backend.module.manual_seed(seed)
            current = seed
    rand(backend)
    seeds = [generator.initial_seed() for generator in backend.default_generators()]
    expect.same(seeds, [current] + [others] * (len(seeds) - 1), "the seed of each device")
