"""The cases of each requirement.

A recording holds its results by name and call, so editing a case retires the recordings of it.
Inputs are made on the CPU and copied, so that they are the same on every device.
"""

from collections.abc import Iterator

import numpy as np

from .. import cuda_model
from .case import Case, Match
from .rare_words import FIRST_WORDS, SECOND_WORDS, SEED

FLOATS = ("float32", "float64", "float16", "bfloat16")
INTEGERS = ("int64", "int32", "int16", "int8", "uint8")


def fill(method: str, arguments: str = "", dtype: str = "float32", size: object = 1000) -> str:
    arguments += ", generator=g" if arguments else "generator=g"
    return f"torch.empty({size}, dtype=torch.{dtype}, device=d).{method}({arguments})"


def make(function: str, arguments: object, dtype: str = "float32") -> str:
    return f"torch.{function}({arguments}, dtype=torch.{dtype}, device=d, generator=g)"


def ramp(size: object, dtype: str = "float32") -> str:
    """Values of both signs that are never zero and are exact in every floating dtype."""
    return f"(torch.arange({size}) % 251 - 125.5).to(d, torch.{dtype})"


def fractions(size: object, dtype: str = "float32") -> str:
    """Multiples of 1/64 from 0 to 1."""
    return f"(torch.arange({size}) % 65 / 64).to(d, torch.{dtype})"


def dropout(size: object, dtype: str = "float32", p: float = 0.3) -> str:
    return f"torch.native_dropout({ramp(size, dtype)}, {p}, True)"


def _uniform() -> Iterator[Case]:
    for dtype in FLOATS:
        # Enough half-precision draws that some round up to 1.
        yield Case(f"rand-{dtype}", make("rand", 20_000, dtype))
        yield Case(f"uniform-{dtype}", fill("uniform_", "-2.6, 7.3", dtype))
    yield Case("rand-scalar", make("rand", "()"))
    yield Case("rand-4d", make("rand", "3, 5, 1, 67"))
    yield Case("rand_like", "torch.rand_like(torch.empty(7, 33, device=d))")


def _integers() -> Iterator[Case]:
    for dtype in (*INTEGERS, *FLOATS):
        yield Case(f"randint-{dtype}", make("randint", "3, 100, (1000,)", dtype))
    for dtype in (*INTEGERS, *FLOATS, "bool"):
        yield Case(f"random-{dtype}", fill("random_", dtype=dtype))
    for name, bounds, dtype in [
        ("bool", "2", "bool"),
        ("negative", "-128, 128", "int8"),
        ("widest-32-bit", "2**28 - 1", "int32"),
        ("narrowest-64-bit", "2**28", "int32"),
        ("wide", "-(2**40), 2**41 + 1", "int64"),
        ("over-2**63", "-(2**63), 2**63 - 1", "int64"),
        ("wide-float64", "2**50 + 3", "float64"),
        ("bounds-move-float32", "2**24 - 3, 2**24 + 12", "float32"),
        ("bounds-move-float16", "-2060, 2060", "float16"),
        ("bounds-move-bfloat16", "-260, 260", "bfloat16"),
    ]:
        yield Case(f"randint-{name}", make("randint", f"{bounds}, (10, 100)", dtype))
    yield Case("random-to", fill("random_", "1000", "int32"))
    yield Case("random-from-int64", fill("random_", "-5, None", "int64"))
    yield Case("random-from-float32", fill("random_", "3, None"))
    yield Case("random-all-64-bits", fill("random_", "-(2**63), None", "int64"))
    yield Case("randint_like", "torch.randint_like(torch.empty(7, 33, device=d), -4, 9)")


def _bernoulli() -> Iterator[Case]:
    for dtype in (*FLOATS, "int64", "uint8", "bool"):
        yield Case(f"bernoulli-{dtype}", fill("bernoulli_", "0.3", dtype))
    for dtype in FLOATS:
        call = f"torch.bernoulli({fractions(1001, dtype)}.view(7, 143), generator=g)"
        yield Case(f"bernoulli-tensor-{dtype}", call)
    yield Case("bernoulli-broadcast", fill("bernoulli_", fractions(67), "bool", "5, 67"))
    yield Case("bernoulli-p", "torch.bernoulli(torch.empty(9, 33, device=d), 0.6, generator=g)")


def _normal() -> Iterator[Case]:
    for dtype in FLOATS:
        yield Case(f"randn-{dtype}", make("randn", "7, 143", dtype), "close")
        yield Case(f"normal-{dtype}", fill("normal_", "2.0, 1.5", dtype), "close")
    mean, std = f"{ramp(9)}.view(9, 1)", fractions(65)
    for name, arguments in [
        ("tensor-float", f"{mean}, 0.5"),
        ("float-tensor", f"2.0, {std}"),
        ("tensor-tensor", f"{mean}, {std}"),
        ("float-float", "2.0, 0.5, (9, 65), device=d"),
    ]:
        yield Case(f"normal-{name}", f"torch.normal({arguments}, generator=g)", "close")
    yield Case("randn_like", "torch.randn_like(torch.empty(7, 33, device=d))", "close")


def _transformed() -> Iterator[Case]:
    for dtype in FLOATS:
        yield Case(f"exponential-{dtype}", fill("exponential_", "1.5", dtype), "close")
        yield Case(f"log_normal-{dtype}", fill("log_normal_", "1.0, 0.5", dtype), "close")
        yield Case(f"cauchy-{dtype}", fill("cauchy_", "0.5, 2.0", dtype), "tangent")
    for dtype in (*FLOATS, "int64", "uint8"):
        yield Case(f"geometric-{dtype}", fill("geometric_", "0.3", dtype), "near_ties")


def _complex() -> Iterator[Case]:
    for dtype in ("complex64", "complex128"):
        yield Case(f"rand-{dtype}", make("rand", "7, 43", dtype))
        yield Case(f"randn-{dtype}", make("randn", "7, 43", dtype), "close")
    yield Case("uniform-complex64", fill("uniform_", "-2.6, 7.3", "complex64"))
    yield Case("normal-complex64", fill("normal_", "2.0, 1.5", "complex64"), "close")


def _dropout() -> Iterator[Case]:
    for dtype in FLOATS:
        for size in (1000, 1004, 1002, 1001):
            yield Case(f"native_dropout-{dtype}-{size}", dropout(size, dtype))
        yield Case(f"dropout-{dtype}", f"F.dropout({ramp(1000, dtype)}.view(4, 10, 25), 0.1)")
    yield Case("native_dropout-p0", dropout(1000, p=0.0))
    yield Case("native_dropout-p1", dropout(1000, p=1.0))
    yield Case("native_dropout-eval", f"torch.native_dropout({ramp(1000)}, 0.3, False)")
    yield Case("dropout-p0", f"F.dropout({ramp(1000)}, 0.0)")
    gradient = "lambda x: torch.autograd.grad(F.dropout(x, 0.3).sum(), x)"
    yield Case("dropout-gradient", f"({gradient})({ramp(1000)}.requires_grad_())", "close")


def _other_dropout() -> Iterator[Case]:
    for function, shape in [
        ("dropout1d", "8, 30, 5"),
        ("dropout2d", "8, 25, 2, 3"),
        ("dropout3d", "4, 25, 2, 3, 2"),
        ("alpha_dropout", "8, 150"),
        ("feature_alpha_dropout", "8, 25, 2, 3"),
    ]:
        yield Case(function, f"F.{function}({ramp(1200)}.view({shape}), 0.3, True)", "close")
    for dtype in FLOATS:
        call = f"F.dropout({ramp(1000, dtype)}, 0.5, inplace=True)"
        yield Case(f"dropout-in-place-{dtype}", call)


def _permutation(n: int) -> Case:
    return Case(f"randperm-{n}", make("randperm", n, "int64"))


def _randperm() -> Iterator[Case]:
    # Keys fill an int32 at 30083 and need an int64 from 30084.
    for n in (1, 2, 1000, 30083, 30084):
        yield _permutation(n)
    for dtype in ("int32", "uint8", "float32", "float16"):
        yield Case(f"randperm-{dtype}", make("randperm", 200, dtype))
    # These seeds draw equal keys: a run of three in the first, and a pair in the others.
    for n, seed in ((5, 7367), (1000, 51), (30084, 13)):
        yield Case(f"randperm-{n}-equal-keys", make("randperm", n, "int64"), seed=seed)


def _multinomial() -> Iterator[Case]:
    def sample(name: str, weights: str, arguments: str) -> Case:
        call = f"torch.multinomial({weights}, {arguments}, generator=g)"
        return Case(f"multinomial-{name}", call, "near_ties")

    for dtype in FLOATS:
        yield sample(f"one-{dtype}", f"{fractions(1600, dtype)}.view(16, 100)", "1")
    for dtype in ("float32", "float64"):
        weights = f"{fractions(400, dtype)}.view(4, 100)"
        yield sample(f"distinct-{dtype}", weights, "30")
        yield sample(f"replacement-{dtype}", weights, "150, True")
    yield sample("one-replacement", f"{fractions(1600)}.view(16, 100)", "1, True")
    yield sample("vector", fractions(100), "30")
    yield sample("vector-replacement", fractions(100), "600, True")
    yield sample("many-rows", f"{fractions('3 * 70_000')}.view(70_000, 3)", "2, True")


def _rrelu() -> Iterator[Case]:
    for dtype in FLOATS:
        call = f"torch.rrelu({ramp(1000, dtype)}.view(8, 125), 0.1, 0.4, True, generator=g)"
        yield Case(f"rrelu-{dtype}", call)
    yield Case("rrelu-in-place", f"torch.rrelu_({ramp(1000)}, training=True, generator=g)")
    yield Case("rrelu-eval", f"torch.rrelu({ramp(1000)}, generator=g)", "close")


def _rejection() -> Iterator[Case]:
    for size in (1500, 0):
        full = f"torch.full(({size}, 2), {{}}, device=d)".format
        for function, arguments in [
            ("poisson", full(4.0)),
            ("_standard_gamma", full(2.5)),
            ("binomial", f"{full(20.0)}, {full(0.3)}"),
        ]:
            call = f"torch.{function}({arguments}, generator=g)"
            yield Case(f"{function.lstrip('_')}-{2 * size}", call, "offset")
    call = "torch._sample_dirichlet(torch.full((50, 4), 2.5, device=d), generator=g)"
    yield Case("dirichlet", call, "offset")


def concentrations(size: object, dtype: str = "float32") -> str:
    """From 1/4 to about 22, a seventh of them below 1."""
    return f"((torch.arange({size}) % 67 + 5) ** 2 / 230 + 0.14).to(d, torch.{dtype})"


def gamma(size: object, dtype: str = "float32") -> str:
    return f"torch._standard_gamma({concentrations(size, dtype)}, generator=g)"


def dirichlet(rows: object, dtype: str = "float32") -> str:
    # Each row has a large concentration, so that no sum comes near to underflowing.
    alpha = f"{concentrations(f'67 * ({rows})', dtype)}.view(-1, 67)"
    return f"torch._sample_dirichlet({alpha}, generator=g)"


def _gamma() -> Iterator[Case]:
    for dtype in FLOATS:
        yield Case(f"gamma-{dtype}", gamma(2000, dtype), "gamma")
        yield Case(f"dirichlet-{dtype}", dirichlet(30, dtype), "gamma")
    yield Case("gamma-large", gamma("C + 300"), "gamma")
    yield Case("gamma-carry", gamma(2000), "gamma", offset=2**34 - 4)
    # The logarithm tells the smallest results apart, which are all close to 0.
    for name, value in (("small", 0.2), ("zero", 0.0)):
        call = f"torch._standard_gamma(torch.full((2000,), {value}).to(d), generator=g)"
        yield Case(f"gamma-{name}", f"{call}.cpu().log()", "gamma")
    alpha = concentrations(2000)
    for name, parameters in {
        "Gamma": f"{alpha}, 2.0",
        "Beta": f"{alpha}, 3.0",
        "Chi2": alpha,
        "StudentT": f"{alpha} + 4",
    }.items():
        call = f"torch.distributions.{name}({parameters}, validate_args=False).sample()"
        yield Case(name, call, "gamma")


def _large() -> Iterator[Case]:
    yield Case("rand-second-lane", make("rand", "C + 1"))
    yield Case("rand-one-round", make("rand", "4 * C"))
    yield Case("rand-second-round", make("rand", "4 * C + 1"))
    yield Case("rand-3d", make("rand", "3, 7, C // 5 + 1"))
    yield Case("rand-float64-large", make("rand", "2 * C + 300", "float64"))
    yield Case("rand-complex64-large", make("rand", "C + 300", "complex64"))
    yield Case("randn-float32-large", make("randn", "5, C - 1"), "close")
    yield Case("randn-bfloat16-large", make("randn", "2 * C + 300", "bfloat16"), "close")
    yield Case("randn-float64-large", make("randn", "2 * C + 300", "float64"), "close")
    yield Case("randint-32-bit", make("randint", "1000, (4 * C + 300,)", "int64"))
    yield Case("randint-64-bit", make("randint", "2**40, (2 * C + 300,)", "int64"))
    yield Case("exponential", fill("exponential_", size="4 * C + 300"), "close")
    yield Case("bernoulli", fill("bernoulli_", "0.3", size="4 * C + 300"))
    yield Case("bernoulli-tensor", f"torch.bernoulli({fractions('4 * C + 301')}, generator=g)")
    yield Case("dropout-width-1", dropout("4 * C + 301"))
    yield Case("dropout-width-2", dropout("4 * C + 302"))
    yield Case("dropout-width-4", dropout("4 * C + 300"))
    yield Case("dropout-width-8", dropout("8 * C + 304", "bfloat16"))
    rrelu = f"torch.rrelu({ramp('2 * C + 300', 'float64')}, training=True, generator=g)"
    yield Case("rrelu-float64-large", rrelu)
    yield Case(
        "randperm", make("randperm", "C + 300", "int64"), trial=("CUDA-10", _permutation(1000))
    )


def _states() -> Iterator[Case]:
    for seed in (0, 2**32, 2**63 + 5, 2**64 - 1, -2):
        yield Case(f"seed-{seed:#x}", make("rand", 20_000), seed=seed)
    for offset in (4, 2**32, 2**34, 2**63 + 8):
        yield Case(f"offset-{offset:#x}", make("rand", 20_000), offset=offset)
    # From 2**34 - 4, the next block's counter carries into its second word.
    for name, call in {
        "in-the-offset": f"{make('rand', 9)}, {make('rand', 9)}",
        "between-rounds": make("rand", "4 * C + 1"),
        "within-dropout": dropout(1000, "bfloat16"),
    }.items():
        yield Case(f"carry-{name}", call, offset=2**34 - 4)
    yield Case("carry-at-2**32", f"{make('rand', 9)}, {make('rand', 9)}", offset=2**32 - 4)


def _sequences() -> Iterator[Case]:
    rand = make("rand", 9)
    for name, calls in {
        "same-op": [rand, rand],
        "empty": [make("rand", "0, 5"), make("randperm", 0, "int64")],
        "empty-bernoulli": [fill("bernoulli_", fractions(0), size=0)],
        "one-value": [fill("uniform_", "2.5, 2.5"), fill("normal_", "1.5, 0.0")],
        "certain": [fill("bernoulli_", "0.0"), fill("bernoulli_", "1.0")],
        "mixed": [make("randperm", 30, "int64"), fill("bernoulli_", fractions(9), size=9)],
    }.items():
        yield Case(f"rand-after-{name}", ", ".join([*calls, rand]))
    yield Case("empty-dropout", dropout(0))
    # At width 8, dropout reads more words than it reserves, so these two masks overlap.
    yield Case("dropout-twice", f"{dropout(64, 'bfloat16')} + {dropout(64, 'bfloat16')}")


def _every_nth(name: str, n: int, step: int) -> Case:
    return Case(
        name,
        f"{make('rand', n)}[::{step}]",
        shortcut=lambda stream: cuda_model.uniform(stream, n, at=np.arange(0, n, step)),
    )


def _huge() -> Iterator[Case]:
    yield _every_nth("rand-2-GiB", 2**29 + 1, 2**18 - 1)
    # The first half fits one kernel, and the second is split again.
    yield _every_nth("rand-4-GiB", 2**30 + 1, 2**19 - 1)


def _geometries() -> Iterator[Case]:
    # One shape under each geometry, which also catches a graph cached across the change.
    draws: list[tuple[str, str, Match]] = [
        ("rand", make("rand", 170_000), "exact"),
        ("randn", make("randn", 170_000), "close"),
        ("dropout", dropout(170_000), "exact"),
    ]
    for threads in (40 * 1024, 58 * 1536, 256):
        for name, call, match in draws:
            yield Case(f"{name}-{threads}", call, match, threads=threads)


def _rare_words() -> Iterator[Case]:
    def at(name: str, call: str, match: Match, offsets: dict[int, int], *words: int) -> list[Case]:
        return [
            Case(f"{name}-word-{word:#x}", call, match, SEED, offsets[word])
            for word in words or offsets
        ]

    # From 0xFFFFFF80 the uniform rounds to 1.
    ends = (0, 0xFFFFFF7F, 0xFFFFFF80)
    yield from at("rand", make("rand", 64), "exact", FIRST_WORDS)
    yield from at("uniform", fill("uniform_", "-2.6, 7.3", size=64), "exact", FIRST_WORDS, *ends)
    yield from at(
        "randint", make("randint", "1000, (64,)", "int32"), "exact", FIRST_WORDS, 0, 2**32 - 1
    )
    yield from at("dropout", dropout(64, p=1e-9), "exact", FIRST_WORDS, *ends)
    yield from at("radius", make("randn", 64), "close", FIRST_WORDS, *ends)
    # The logarithm tells the smallest results apart, which are all close to 0.
    exponential = f"{fill('exponential_', size=64)}.log()"
    yield from at("exponential", exponential, "close", FIRST_WORDS, *ends)
    # The uniform is clamped at 2^-23, and the tangent changes sign at one half.
    cauchy = fill("cauchy_", size=64)
    yield from at("cauchy", cauchy, "tangent", FIRST_WORDS, 0x1FF, 0x200, 2**31, 0xFFFFFF80)
    # Each side of every quarter turn. Element 0 takes the sine, and element C the cosine.
    yield from at("angle", make("randn", "C + 1"), "close", SECOND_WORDS)


CASES: dict[str, list[Case]] = {
    "CUDA-02": list(_uniform()),
    "CUDA-03": list(_integers()),
    "CUDA-04": list(_bernoulli()),
    "CUDA-05": list(_normal()),
    "CUDA-06": list(_transformed()),
    "CUDA-07": list(_complex()),
    "CUDA-08": list(_dropout()),
    "CUDA-09": list(_other_dropout()),
    "CUDA-10": list(_randperm()),
    "CUDA-11": list(_multinomial()),
    "CUDA-12": list(_rrelu()),
    "CUDA-13": list(_rejection()),
    "CUDA-14": list(_large()),
    "CUDA-15": list(_states()),
    "CUDA-16": list(_sequences()),
    "CUDA-17": list(_huge()),
    "CUDA-18": list(_geometries()),
    "CUDA-19": list(_rare_words()),
    "CUDA-20": list(_gamma()),
}
