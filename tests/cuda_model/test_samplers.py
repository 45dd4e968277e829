"""What no published GPU output covers, against the rules written out one element at a time."""

import numpy as np
import pytest
import torch

from rngcert_conformance import cuda_model as model
from rngcert_conformance.cuda_model import Stream, indices, integers
from rngcert_conformance.cuda_model.emulation import emulate
from rngcert_conformance.cuda_model.variates import word_to_unit

SEED = 99


def unit(counter: int, thread: int, word: int) -> np.float32:
    return word_to_unit(model.philox4x32(SEED, counter, thread))[0, word]


@pytest.mark.parametrize(
    ("n", "dtype", "offset"),
    [(1, "float32", 4), (1024, "float32", 4), (1025, "float32", 8), (513, "float64", 8)],
)
def test_offset_grows_by_a_block_for_each_round(n: int, dtype: str, offset: int) -> None:
    stream = Stream(SEED, threads=256)
    model.uniform(stream, n, dtype)
    assert stream.offset == offset


def test_chosen_indices_are_those_of_the_whole() -> None:
    whole, part, at = Stream(SEED, threads=256), Stream(SEED, threads=256), [2999, 0, 300]
    assert (model.normal(whole, 3000)[at] == model.normal(part, 3000, at=at)).all()
    assert whole == part


def test_the_largest_tensor_of_one_launch_is_not_split() -> None:
    assert model.uniform(Stream(SEED), 2**29, at=[5])[0] == unit(0, 5, 0)


@pytest.mark.parametrize(
    ("dtype", "sizes"),
    [
        ("float32", [2**28, 2**28 + 1]),
        ("float64", [2**27, 2**27 + 1]),
        ("float32", [2**29, 2**28, 2**28 + 1]),
    ],
)
def test_a_huge_tensor_is_drawn_in_halves(dtype: str, sizes: list[int]) -> None:
    ends = np.cumsum(sizes)
    stream = Stream(SEED)
    seen = model.uniform(stream, sum(sizes), dtype, at=np.c_[ends - sizes, ends - 1].ravel())
    lanes = 16 // np.dtype(dtype).itemsize
    pieces = Stream(SEED, 4 * -(-sum(sizes) // (lanes * model.H100_THREADS)))
    expected = [model.uniform(pieces, size, dtype, at=[0, size - 1]) for size in sizes]
    np.testing.assert_array_equal(seen, np.concatenate(expected))
    assert stream == pieces


@pytest.mark.parametrize(
    ("width", "element", "counter", "thread", "word"),
    [
        (1, 256 * 5 + 7, 1, 7, 1),
        (2, 2 * (256 + 7) + 1, 1, 7, 1),
        (4, 4 * (256 + 7) + 3, 1, 7, 3),
        (8, 8 * (256 + 7) + 6, 3, 7, 2),
    ],
)
def test_dropout_on_a_later_pass(
    width: int, element: int, counter: int, thread: int, word: int
) -> None:
    def kept(keep: float) -> bool:
        stream = Stream(SEED, threads=256)
        return model.dropout(stream, np.ones(4096), "float64", 1 - keep, width)[1][element]

    u = float(unit(counter, thread, word))
    assert (kept(u - 1e-9), kept(u + 1e-9)) == (False, True)


def test_randperm_keys_widen_after_30083() -> None:
    assert (indices.key_bits(30083), indices.key_bits(30084)) == (32, 33)


def test_randperm_shuffles_equal_keys(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(indices, "sort_keys", lambda stream, n: np.array([5] * 7 + [1, 2]))
    stream, run = Stream(SEED), list(range(7))
    for word, j in zip(model.philox4x32(SEED, [0, 1], 2).flat, range(6, 0, -1), strict=False):
        run[j], run[word % (j + 1)] = run[word % (j + 1)], run[j]
    assert model.randperm(stream, 9).tolist() == [7, 8, *run]
    assert stream.offset == 12


def test_multinomial_with_replacement_inverts_the_cumulative_weights() -> None:
    stream = Stream(SEED)
    chosen = model.multinomial(stream, np.array([[0, 1, 0, 3, 0]] * 2), "float32", 130, True)
    expected = [[1 if unit(0, 256 * r + s, 0) <= 0.25 else 3 for s in range(130)] for r in (0, 1)]
    assert (chosen.tolist(), stream.offset) == (expected, 4)


@pytest.mark.parametrize("strides", [(20, 1), (1, 3), (2, 7), (0, 1)])
def test_multinomial_without_replacement_races_exponentials(strides: tuple[int, int]) -> None:
    weights = torch.arange(200.0).as_strided((3, 20), strides)
    with emulate(Stream(SEED)):
        expected = (weights / torch.empty_like(weights).exponential_()).topk(5).indices
    with emulate(Stream(SEED)):
        assert torch.equal(torch.multinomial(weights, 5), expected)


def test_rrelu_draws_for_positive_inputs_too() -> None:
    values, noise = model.rrelu(Stream(SEED), np.array([2.0, -4.0]), "float32", 0.0, 0.5)
    assert noise.tolist() == [1, unit(0, 1, 0) / 2]
    assert values.tolist() == [2, -2 * unit(0, 1, 0)]


@pytest.mark.filterwarnings("ignore:.* is out of bounds")
@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("bfloat16", 513, 540), ("bfloat16", -541, -513), ("float16", 8193, 8232)],
)
def test_bounds_move_as_on_the_cpu(dtype: str, low: int, high: int) -> None:
    generator = torch.Generator().manual_seed(0)
    cpu = torch.randint(low, high, (5000,), dtype=getattr(torch, dtype), generator=generator)
    assert set(integers.randint(Stream(SEED), 5000, dtype, low, high).tolist()) == set(cpu.tolist())


def test_emulation_leaves_the_cpu_generator_alone() -> None:
    state = torch.get_rng_state()
    with emulate(Stream(SEED)) as stream:
        torch.poisson(torch.ones(3))
        torch.distributions.Gamma(torch.ones(3), 1).sample()
        torch.binomial(torch.ones(3), torch.ones(3) / 2)
    assert stream.offset == 20 + 12 + 44
    assert torch.equal(torch.get_rng_state(), state)


def test_emulation_refuses_an_op_that_it_lacks() -> None:
    with emulate(Stream(SEED)), pytest.raises(NotImplementedError, match="normal_functional"):
        torch.ops.aten.normal_functional(torch.ones(3))


@pytest.mark.parametrize(
    ("state", "message"), [((2**64,), "seed"), ((0, 2), "offset"), ((0, 0, 1000), "threads")]
)
def test_bad_state(state: tuple[int, ...], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        Stream(*state)
