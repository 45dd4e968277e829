"""The rows of the table: how each random op is called, and what its numbers must follow.

Parameters are awkward numbers, so that rounding one shows, and make the median split the variates
nearly in half, which the tests for repeats need. Poisson's and binomial's `values` are small, so
that a draw stays within the words that CUDA reserves for it.
"""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy
import torch
import torch.nn.functional as F

from . import layouts, readers
from .layouts import HEAD, largest_integer

Values = Mapping[str, Any]
Sampler = Callable[..., torch.Tensor]

WIDE = ("float32", "float64")
FLOATS = ("float16", "bfloat16", *WIDE)
COMPLEX = ("complex64", "complex128")
NUMBERS = ("uint8", "int8", "int16", "int32", "int64", *FLOATS)

#: A probability whose distance from 1 is lost in 16 bits.
RARE = 1.5e-4


@dataclass(frozen=True)
class Op:
    name: str
    #: The overload that is tested in full, and a pattern for those that must give its numbers.
    reference: str
    forms: str
    #: Those that both the CPU and CUDA have.
    dtypes: tuple[str, ...]
    values: Values
    #: The variates' SciPy distribution, given the values, the `dtype` and their number `n`.
    distribution: Callable[[Values], Any]
    read: readers.Reader = readers.as_is
    layout: layouts.Arrangement = layouts.elementwise
    #: What the tensor parameters hold in place of `values`, in some elements near the end.
    other: Values = field(default_factory=dict)
    #: Changes to `values` at which a rounded parameter shows, given the dtype.
    extremes: Callable[[torch.dtype], Sequence[Values]] = lambda dtype: ()
    #: The dtypes that are also drawn with more than 2^24 elements.
    huge: tuple[str, ...] = ("float32",)
    #: Whether the variates are integers.
    whole: bool = False
    #: How a program calls it, by the name that cases have. Each takes a tensor of ones, and all but
    #: dropout take `generator=`. One whose name ends in `_` fills that tensor.
    samplers: Mapping[str, Sampler] = field(default_factory=dict)
    #: The overload of another op that must give the same numbers.
    same_as: str | None = None

    @property
    def has_tails(self) -> bool:
        return not self.whole or self.name in ("geometric_", "poisson")


@functools.cache
def _integers(span: int) -> Any:
    return scipy.stats.randint(0, span) if span < 2**40 else scipy.stats.uniform(0, span)


def _normal(values: Values) -> Any:
    parts = 2 if values["dtype"].is_complex else 1
    return scipy.stats.norm(values.get("mean", 0), values.get("std", 1) / math.sqrt(parts))


def _uniform(low: float, high: float) -> Any:
    return scipy.stats.uniform(low, high - low)


def _classes(shares: Sequence[float]) -> Any:
    return scipy.stats.rv_discrete(
        values=(range(len(shares)), np.divide(shares, sum(shares)))
    ).freeze()


def _pairs(weights: Sequence[float]) -> Any:
    pairs = itertools.product(enumerate(weights), repeat=2)
    return _classes([(i != j) * a * (b / (sum(weights) - a)) for (i, a), (j, b) in pairs])


def _rare(key: str) -> Callable[[torch.dtype], Sequence[Values]]:
    return lambda dtype: [{key: RARE}, {key: 1 - RARE}]


def _rare_in_tensor(key: str) -> Callable[[torch.dtype], Sequence[Values]]:
    """A 16-bit tensor would hold 1 - RARE as 1, so it gets a probability that it can hold."""

    def extremes(dtype: torch.dtype) -> Sequence[Values]:
        gap = max(RARE, torch.finfo(dtype).eps) if dtype.is_floating_point else RARE
        return [{key: RARE}, {key: 1 - gap}]

    return extremes


def _if_it_fits(*extremes: Values) -> Callable[[torch.dtype], Sequence[Values]]:
    return lambda dtype: extremes if largest_integer(dtype) >= 2**24 else ()


def _wide_span(dtype: torch.dtype) -> int:
    """No power of two. Past this, both the CPU and CUDA have the bias of a 64-bit modulo."""
    return min(largest_integer(dtype), 2**56) // 4 * 3


def _far_bounds(dtype: torch.dtype) -> Sequence[Values]:
    top = min(largest_integer(dtype), 2**62)
    low = 0 if dtype == torch.uint8 else -(top // 2)
    return [{"from": top - 7, "to": top - 1}, {"from": low, "to": low + _wide_span(dtype)}]


def _like(x: torch.Tensor) -> dict[str, Any]:
    return {"dtype": x.dtype, "device": x.device}


def _dropout(name: str, forms: str, read: readers.Reader, **options: Any) -> Op:
    one, other = ((1.0, 1.0), (2.0, 2.0)) if "feature" in name else (1.0, 2.0)
    return Op(
        name,
        f"{name}.default",
        forms,
        FLOATS,
        {"input": one, "self": one, "p": 0.4, "train": True},
        lambda v: scipy.stats.bernoulli(1 - v["p"]),
        read,
        layouts.features if "feature" in name else layouts.elementwise,
        other={"input": other, "self": other},
        extremes=_rare("p"),
        whole=True,
        **options,
    )


def _multinomial(name: str, distribution: Callable[[Sequence[float]], Any], **options: Any) -> Op:
    # The shares and their sums are exact in every dtype.
    return Op(
        f"multinomial-{name}",
        "multinomial.default",
        r"multinomial\..*",
        FLOATS,
        {"self": (1.0, 3.0, 5.0, 7.0)},
        lambda v: distribution(v["self"]),
        other={"self": (3.0, 0.5, 3.5, 1.0)},
        whole=True,
        **options,
    )


_TRAINED_IN = ("float32", "bfloat16")

OPS = (
    Op(
        "rand",
        "rand.default",
        r"rand(_like)?\..*",
        FLOATS + COMPLEX,
        {},
        lambda v: scipy.stats.uniform(),
        readers.below_one,
        huge=_TRAINED_IN,
        samplers={"rand": lambda x, **g: torch.rand(x.shape, **_like(x), **g)},
        same_as="uniform_.default",
    ),
    Op(
        "uniform_",
        "uniform_.default",
        r"uniform_?\..*",
        FLOATS + COMPLEX,
        {"from": -2.3, "to": 3.1},
        lambda v: _uniform(v["from"], v["to"]),
        samplers={"uniform_": lambda x, **g: x.uniform_(-2, 3, **g)},
    ),
    Op(
        "randn",
        "randn.default",
        r"randn(_like)?\..*",
        FLOATS + COMPLEX,
        {},
        _normal,
        samplers={"randn": lambda x, **g: torch.randn(x.shape, **_like(x), **g)},
        same_as="normal_.default",
    ),
    Op(
        "normal_",
        "normal_.default",
        r"normal_(functional)?\..*|normal\.(out|float_float.*)",
        FLOATS + COMPLEX,
        {"mean": 1.3, "std": 2.7},
        _normal,
        huge=_TRAINED_IN,
        samplers={"normal_": lambda x, **g: x.normal_(1.5, 2, **g)},
    ),
    Op(
        "normal",
        "normal.Tensor_Tensor",
        r"normal\..*Tensor.*",
        FLOATS,
        {"mean": 1.3, "std": 2.7},
        _normal,
        other={"mean": -4.1, "std": 0.7},
        samplers={"normal": lambda x, **g: torch.normal(x, x * 2, **g)},
        same_as="normal_.default",
    ),
    Op(
        "randint",
        "randint.default",
        r"randint(_like)?\.(?!low).*|random_?\.to.*",
        NUMBERS,
        {"to": 100},
        lambda v: _integers(v["to"]),
        extremes=lambda dtype: [{"to": _wide_span(dtype)}],
        huge=("int64",),
        whole=True,
        samplers={"randint": lambda x, **g: torch.randint(1000, x.shape, device=x.device, **g)},
        same_as="random_.from",
    ),
    Op(
        "random_-range",
        "random_.from",
        r"randint(_like)?\.low.*|random_?\.from.*",
        NUMBERS,
        {"from": 3, "to": 103},
        lambda v: _integers(v["to"] - v["from"]),
        readers.above_low,
        extremes=_far_bounds,
        huge=("int32",),
        whole=True,
        samplers={"random_": lambda x, **g: x.random_(2, 1000, **g)},
    ),
    Op(
        "random_",
        "random_.default",
        r"random_?\.(default|out)",
        ("bool", *NUMBERS),
        {},
        lambda v: _integers(largest_integer(v["dtype"]) + 1),
        huge=("int32",),
        whole=True,
    ),
    Op(
        "randperm",
        "randperm.generator",
        r"randperm\..*",
        NUMBERS,
        {},
        lambda v: _integers(v["n"]),
        readers.permutation,
        layouts.permutation,
        huge=("int64",),
        whole=True,
        samplers={"randperm": lambda x, **g: torch.randperm(x.numel(), device=x.device, **g)},
    ),
    Op(
        "bernoulli_",
        "bernoulli_.float",
        r"bernoulli_?\.(p|float.*)",
        ("bool", *NUMBERS),
        {"p": 0.45},
        lambda v: scipy.stats.bernoulli(v["p"]),
        extremes=_rare("p"),
        whole=True,
        samplers={"bernoulli_": lambda x, **g: x.bernoulli_(0.3, **g)},
    ),
    Op(
        "bernoulli_-tensor",
        "bernoulli_.Tensor",
        r"bernoulli_?\.Tensor.*",
        ("bool", *NUMBERS),
        {"p": 0.45},
        lambda v: scipy.stats.bernoulli(v["p"]),
        other={"p": 0.9},
        extremes=_rare_in_tensor("p"),
        huge=(),
        whole=True,
    ),
    Op(
        "bernoulli",
        "bernoulli.default",
        r"bernoulli\.(default|out)",
        FLOATS,
        {"self": 0.45},
        lambda v: scipy.stats.bernoulli(v["self"]),
        other={"self": 0.9},
        extremes=_rare_in_tensor("self"),
        whole=True,
        samplers={"bernoulli": lambda x, **g: torch.bernoulli(x * 0.25, **g)},
        same_as="bernoulli_.Tensor",
    ),
    Op(
        "exponential_",
        "exponential_.default",
        r"exponential_?\..*",
        FLOATS,
        {"lambd": 0.7},
        lambda v: scipy.stats.expon(scale=1 / v["lambd"]),
        samplers={"exponential_": lambda x, **g: x.exponential_(**g)},
    ),
    Op(
        "cauchy_",
        "cauchy_.default",
        r"cauchy_?\..*",
        FLOATS,
        {"median": 0.3, "sigma": 0.7},
        lambda v: scipy.stats.cauchy(v["median"], v["sigma"]),
        samplers={"cauchy_": lambda x, **g: x.cauchy_(**g)},
    ),
    Op(
        "log_normal_",
        "log_normal_.default",
        r"log_normal_?\..*",
        FLOATS,
        {"mean": 0.3, "std": 0.7},
        lambda v: scipy.stats.lognorm(v["std"], scale=math.exp(v["mean"])),
        samplers={"log_normal_": lambda x, **g: x.log_normal_(0, 0.5, **g)},
    ),
    Op(
        "geometric_",
        "geometric_.default",
        r"geometric_?\..*",
        NUMBERS,
        {"p": 0.3},
        lambda v: scipy.stats.geom(v["p"]),
        extremes=lambda dtype: [{"p": 1 - RARE}, *_if_it_fits({"p": RARE})(dtype)],
        whole=True,
        samplers={"geometric_": lambda x, **g: x.geometric_(0.2, **g)},
    ),
    Op(
        "poisson",
        "poisson.default",
        r"poisson\..*",
        FLOATS,
        {"self": 0.7},
        lambda v: scipy.stats.poisson(v["self"]),
        other={"self": 30.5},
        extremes=lambda dtype: [{"self": RARE}, *_if_it_fits({"self": 20_040.0})(dtype)],
        huge=(),
        whole=True,
        samplers={"poisson": lambda x, **g: torch.poisson(x * 4, **g)},
    ),
    Op(
        "binomial",
        "binomial.default",
        r"binomial\..*",
        WIDE,
        {"count": 2.0, "prob": 0.3},
        lambda v: scipy.stats.binom(v["count"], v["prob"]),
        other={"count": 50.0, "prob": 0.625},
        extremes=lambda dtype: [*_rare("prob")(dtype), {"count": 20_040.0, "prob": 0.875}],
        huge=(),
        whole=True,
        samplers={"binomial": lambda x, **g: torch.binomial(x * 20, x * 0.25, **g)},
    ),
    Op(
        "gamma",
        "_standard_gamma.default",
        r"_standard_gamma\..*",
        WIDE,
        {"self": 2.3},
        lambda v: scipy.stats.gamma(v["self"]),
        other={"self": 0.7},
        extremes=_if_it_fits({"self": 20_040.0}),
        huge=(),
        samplers={"gamma": lambda x, **g: torch._standard_gamma(x * 2, **g)},
    ),
    Op(
        "dirichlet",
        "_sample_dirichlet.default",
        r"_sample_dirichlet\..*",
        WIDE,
        {"self": (1.3, 3.1)},
        lambda v: scipy.stats.beta(*v["self"]),
        readers.first_share,
        layouts.simplex,
        other={"self": (2.3, 1.7)},
        extremes=_if_it_fits({"self": (20_040.0, 20_152.0)}),
        huge=(),
        samplers={"dirichlet": lambda x, **g: torch._sample_dirichlet(x * 2, **g)},
    ),
    Op(
        "rrelu",
        "rrelu_with_noise.default",
        r"rrelu(_|_with_noise(_|_functional)?)?\..*",
        ("bfloat16", *WIDE),
        {"self": -1.0, "lower": 0.1, "upper": 0.9, "training": True},
        lambda v: _uniform(v["lower"], v["upper"]),
        readers.slope,
        other={"self": -2.0},
        samplers={"rrelu": lambda x, **g: torch.rrelu(-x, 0.125, 0.375, True, **g)},
    ),
    _dropout(
        "dropout",
        "",
        readers.dropout,
        huge=("bfloat16",),
        samplers={"dropout": lambda x: F.dropout(x, 0.5)},
    ),
    _dropout("native_dropout", r"native_dropout\..*", readers.dropout),
    # torch composes these four from `bernoulli_`.
    _dropout("dropout_", "", readers.dropout, huge=()),
    _dropout("alpha_dropout", r"alpha_dropout_?\..*", readers.alpha_dropout, huge=()),
    _dropout(
        "feature_dropout", r"feature_dropout_?\..*", readers.by_channel(readers.dropout), huge=()
    ),
    _dropout(
        "feature_alpha_dropout",
        r"feature_alpha_dropout_?\..*",
        readers.by_channel(readers.alpha_dropout),
        huge=(),
    ),
    Op(
        "attention",
        "scaled_dot_product_attention.default",
        "",
        FLOATS,
        {"query": (0.0,) * HEAD, "dropout_p": 0.375},  # A fused kernel may count in sixteenths.
        lambda v: scipy.stats.bernoulli(1 - v["dropout_p"]),
        readers.attention,
        layouts.attention,
        huge=(),
        whole=True,
    ),
    _multinomial(
        "replacement",
        _classes,
        layout=layouts.with_replacement,
        samplers={"multinomial_replacement": lambda x, **g: torch.multinomial(x, 8, True, **g)},
    ),
    _multinomial("one", _classes, layout=layouts.without_replacement(1)),
    _multinomial(
        "two",
        _pairs,
        layout=layouts.without_replacement(2),
        read=readers.ordered_pair,
        huge=(),
        samplers={"multinomial": lambda x, **g: torch.multinomial(x, 8, **g)},
    ),
)
