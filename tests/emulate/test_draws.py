"""What the suite does not ask: strides, the compilers, memory, and the two engines."""

import tracemalloc

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import rngcert
from rngcert.emulation import kernels
from rngcert_conformance import cuda_model
from rngcert_conformance.backend import Backend
from rngcert_conformance.cuda_model import Stream, recipe
from rngcert_conformance.cuda_model.arithmetic import cast, fma
from rngcert_conformance.cuda_model.functions import log, sin_and_cos
from rngcert_conformance.table import CELLS, MEDIUM, ends, fit, where

FILLS = "uniform_", "normal_", "log_normal_", "exponential_", "cauchy_", "geometric_"
SHAPE = (3, 37, 11, 101)
LAYOUTS = {
    "reversed": lambda x: x.permute(3, 2, 1, 0).contiguous().permute(3, 2, 1, 0),
    "channels-last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "gaps": lambda x: x.new_empty(*SHAPE, 2)[..., 1].copy_(x),
    "misaligned": lambda x: x.new_empty(x.numel() + 1)[1:].view(SHAPE).copy_(x),
}
CALLS = {
    "uniform_": lambda x: x.uniform_(),
    "randn_like": torch.randn_like,
    "randint_like": lambda x: torch.randint_like(x, 99),
    "rand-out": lambda x: torch.rand(SHAPE, out=x),
    "bernoulli_": lambda x: x.bernoulli_(x.clone()),
    "bernoulli": torch.bernoulli,
    "normal": lambda x: torch.normal(x, x),
    "dropout": lambda x: F.dropout(x, 0.3),
    "dropout-even": lambda x: F.dropout(x[..., 1:-4], 0.3),
    "dropout_": lambda x: F.dropout(x, 0.3, inplace=True),
    "multinomial": lambda x: torch.multinomial(x[0, :, 0], 5),
    "gamma": torch._standard_gamma,
}


@pytest.fixture
def emulated():
    with rngcert.emulate(20480, "cpu"):
        torch.manual_seed(3)
        yield


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("call", CALLS)
def test_strides_do_not_count(call, dtype, emulated):
    x = ((torch.arange(np.prod(SHAPE)) % 63 + 1) / 64).view(SHAPE).to(dtype)
    expected = CALLS[call](x.clone())
    for name, layout in LAYOUTS.items():
        torch.manual_seed(3)
        assert CALLS[call](layout(x)).equal(expected), name


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("run", [F.dropout, torch.vmap(F.dropout, randomness="different")])
def test_dropout_has_cudas_mask_in_every_mode(mode, run, emulated):
    with mode():
        seen = run(torch.ones(10, 100))
    expected, _ = cuda_model.dropout(Stream(3), np.ones(1000), "float32", 0.5)
    np.testing.assert_array_equal(seen.flatten(), expected)


def test_tensors_can_still_be_resized(emulated):
    weights = torch.rand(9)
    for each in (weights, torch.multinomial(weights, 2), torch._standard_gamma(weights)):
        assert len(each.resize_(10_000)) == 10_000


def test_a_target_that_overlaps_itself_is_refused(emulated):
    with pytest.raises(RuntimeError, match="single memory location"):
        torch.empty(1, 50_000).expand(3, -1).uniform_()
    assert torch.default_generator.get_offset() == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.poisson(x),
        lambda x: torch.binomial(x, x),
        lambda x: torch.multinomial(x.bfloat16(), 2, True),
        lambda x: x.geometric_(1e-3),
        lambda x: torch.ops.aten.geometric(x, p=1e-3),
    ],
)
def test_values_that_are_not_cudas_come_with_a_warning(call, emulated):
    kernels._warn.cache_clear()
    with pytest.warns(UserWarning, match="Under rngcert.emulate"):
        call(torch.ones(3))


def test_inductor_follows_the_eager_stream():
    def step(x):
        first = torch.rand_like(x)
        return F.dropout(x, 0.3) + torch.randn(x.shape), first

    def results(function):
        x = torch.ones(7, 33, requires_grad=True)
        torch.manual_seed(3)
        y, first = function(x)
        return y, first, *torch.autograd.grad(y.sum(), x), torch.rand(3)

    with rngcert.emulate(device="cpu"):
        torch.testing.assert_close(results(torch.compile(step, fullgraph=True)), results(step))


@pytest.mark.parametrize(
    "call", ["uniform_", "randn_like", "randint_like", "bernoulli_", "dropout"]
)
def test_the_model_never_holds_a_whole_draw(call, emulated):
    x = torch.full((2**11, 2**11), 0.5).t()
    CALLS[call](x[:300])
    tracemalloc.start()  # It sees NumPy's memory, and not torch's.
    try:
        CALLS[call](x.fill_(0.5) if call != "uniform_" else x)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "dtype", "parameters"),
    [
        *(("uniform", dtype, (-2.6, 7.3)) for dtype in ("float32", "float64", "float16")),
        ("normal", "float32", (2.0, 1.5)),
        ("exponential", "float32", (1.5,)),
        ("geometric", "int32", (0.01,)),
        ("randint", "int64", (-5, 2**28 - 6)),
        ("randint", "int64", (-5, 3**39)),
    ],
)
def test_numba_and_numpy_give_the_same_bits(name, dtype, parameters, monkeypatch):
    def draw():
        stream = Stream(2**63 + 1, 2**34 - 4, 40960)
        return getattr(cuda_model, name)(stream, 999_983, dtype, *parameters).tobytes()

    assert recipe.compiled()
    compiled = draw()
    monkeypatch.setattr(recipe, "compiled", lambda: None)
    assert draw() == compiled


@pytest.mark.parametrize("name", where(lambda cell: cell.op.name in FILLS and ends.far(cell)))
def test_numpy_holds_at_the_ends_of_each_range(name, emulated, monkeypatch):
    """The suite's own run under `emulate` has Numba. CUDA is exempt from `geometric_`'s end."""
    monkeypatch.setattr(recipe, "compiled", lambda: None)
    cell = CELLS[name]
    for changes in ends.far(cell):
        torch.manual_seed(1)
        drawn = cell.draw(Backend("cpu"), MEDIUM, changes=changes)
        fit.follows(cell, drawn, cell.distribution(MEDIUM, changes), name, narrow=True)


def test_the_series_are_within_one_step_of_the_true_functions():
    x = np.exp(np.random.default_rng(0).uniform(-23, np.log(2 * np.pi), 200_000)).astype("f")
    x = np.concatenate([x, (np.arange(1, 9) * np.pi / 4).astype("f")])
    for seen, true in zip((log(x), *sin_and_cos(x)), (np.log, np.sin, np.cos), strict=True):
        expected = true(x.astype(np.float64)).astype(np.float32)
        np.testing.assert_array_max_ulp(seen, expected, 1)
        assert (seen != expected).mean() < 1e-3


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("bounds", [(0, 1), (-1, 0), (-3, -2), (-2.6, 7.3), (0, 1e-6), (3, 3)])
def test_just_the_values_that_round_to_the_upper_bound_become_the_lower(dtype, bounds):
    low, high = (cast(each, dtype) for each in bounds)
    u = cuda_model.uniform(Stream(1), 200_000)
    rounded = cast(fma(u, cast(high - low, dtype), low), dtype)
    seen = cuda_model.uniform(Stream(1), 200_000, dtype, *bounds)
    np.testing.assert_array_equal(seen, np.where(rounded == high, low, rounded))
