"""Torch's own list of random ops, and a way to call each overload from its schema."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .samplers import SHAPE


@dataclass(frozen=True)
class Family:
    """Overloads that must give the numbers of `reference`, when called with these `values`."""

    pattern: str
    reference: str
    values: Mapping[str, Any]
    dtype: torch.dtype = torch.float32


def _range(low: float, high: float) -> dict[str, float]:
    return {"from": low, "low": low, "to": high, "high": high}


_DROPOUT = {"p": 0.25, "train": True}
_RRELU = {"self": -1.0, "noise": 0.0, "lower": 0.125, "upper": 0.375, "training": True}
_ATTENTION = {"query": 1.0, "key": 1.0, "value": 1.0, "dropout_p": 0.25}

# The first family whose pattern matches an overload's name is its family.
_FAMILIES = (
    Family(r"rand(_like)?\..*", "uniform_.default", {}),
    Family(r"uniform_?\..*", "uniform_.default", _range(-2, 3)),
    Family(r"randn(_like)?\..*", "normal_.default", {}),
    Family(r"normal(_|_functional)?\..*", "normal_.default", {"mean": 1.5, "std": 2.0}),
    Family(r"randint(_like)?\.low.*|random_?\.from.*", "random_.from", _range(-7, 999), torch.long),
    Family(r"randint(_like)?\..*|random_?\.to.*", "random_.from", _range(0, 999), torch.long),
    Family(r"random_?\..*", "random_.default", {}, torch.int32),
    Family(r"randperm\..*", "randperm.generator", {"n": 256}, torch.long),
    Family(r"bernoulli_?\.(p|float.*)", "bernoulli_.float", {"p": 0.25}),
    Family(r"bernoulli_?\.Tensor.*", "bernoulli_.Tensor", {"p": 0.25}),
    Family(r"bernoulli\..*", "bernoulli_.Tensor", {"self": 0.25, "p": 0.25}),
    Family(r"exponential_?\..*", "exponential_.default", {"lambd": 2.0}),
    Family(r"cauchy_?\..*", "cauchy_.default", {"median": 1.5, "sigma": 2.0}),
    Family(r"log_normal_?\..*", "log_normal_.default", {"mean": 0.25, "std": 0.5}),
    Family(r"geometric_?\..*", "geometric_.default", {"p": 0.25}),
    Family(r"multinomial\..*", "multinomial.default", {"num_samples": 8}, torch.long),
    Family(r"poisson\..*", "poisson.default", {"self": 4.0}),
    Family(r"binomial\..*", "binomial.default", {"count": 20.0, "prob": 0.25}),
    Family(r"_standard_gamma\..*", "_standard_gamma.default", {"self": 2.0}),
    Family(r"_sample_dirichlet\..*", "_sample_dirichlet.default", {"self": 2.0}),
    Family(r"rrelu(_|_with_noise(_|_functional)?)?\..*", "rrelu_with_noise.default", _RRELU),
    Family(r"native_dropout\..*", "native_dropout.default", _DROPOUT),
    # On CUDA these two use different kernels, so each is its own reference.
    Family(r"dropout\..*", "dropout.default", _DROPOUT),
    Family(r"dropout_\..*", "dropout_.default", _DROPOUT),
    Family(r"alpha_dropout_?\..*", "alpha_dropout.default", _DROPOUT),
    Family(r"feature_dropout_?\..*", "feature_dropout.default", _DROPOUT),
    Family(r"feature_alpha_dropout_?\..*", "feature_alpha_dropout.default", _DROPOUT),
    *(
        Family(rf"{name}\..*", f"{name}.default", _ATTENTION)
        for name in ("scaled_dot_product_attention", "_scaled_dot_product_attention_math")
    ),
    *(
        Family(rf"{name}\.{form}", f"{name}.{form}", {"dropout": 0.25, "train": True})
        for name in ("rnn_relu", "rnn_tanh", "gru", "lstm")
        for form in ("input", "data")
    ),
)

#: Patterns for the overloads that are not checked, each with the reason.
_EXCLUDED = {
    r"_(cudnn|efficient|flash)_attention_\w+\..*"
    r"|_scaled_dot_product_(cudnn|efficient|flash|fused)_attention\w*\..*"
    r"|_scaled_dot_product_attention_math_for_mps\..*|_triton_scaled_dot_attention\..*": (
        "One backend's fused kernel, reached through `scaled_dot_product_attention`."
    ),
    r"(_cudnn_rnn|_cudnn_init_dropout_state|miopen_rnn|_lstm_mps)\..*": (
        "One backend's fused kernel, reached through the recurrent ops."
    ),
    r"_fused_dropout\..*": "Exists only on CUDA, where `native_dropout` has replaced it.",
    r"_fill_mem_eff_dropout_mask_\..*": "A testing aid for one CUDA kernel; uses no generator.",
    r"(_fused_sdp_choice|_nested_tensor_softmax_with_shape)\..*": "Tagged, but draws nothing.",
    r"_philox_(key_split|key_fold_in|(uniform|normal)_?)\..*": (
        "Takes a key in place of a generator. OP-21 checks it through `torch.func._random`."
    ),
}

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


@functools.cache
def registered() -> tuple[str, ...]:
    """Each ATen overload that is seeded or takes a generator or key, as `name.overload`."""
    names = []
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        if namespace == "aten":
            name = name if "." in name else f"{name}.default"
            seeded = torch.Tag.nondeterministic_seeded in overload(name).tags
            if seeded or takes_generator(name) or name.startswith("_philox_"):
                names.append(name)
    return tuple(sorted(names))


def checked() -> list[str]:
    """The registered overloads that `call` can call."""
    return [name for name in registered() if family(name)]


def unaccounted() -> list[str]:
    """The registered overloads that are neither checked nor excluded."""
    return [name for name in registered() if not family(name) and not exclusion(name)]


def exclusion(name: str) -> str | None:
    """Why the overload is not checked, if there is a reason."""
    return next((why for pattern, why in _EXCLUDED.items() if re.fullmatch(pattern, name)), None)


@functools.cache
def family(name: str) -> Family | None:
    return next((family for family in _FAMILIES if re.fullmatch(family.pattern, name)), None)


def reference(name: str) -> str:
    """The overload whose numbers this one must give."""
    return _family_of(name).reference


def has_other_forms(name: str) -> bool:
    return reference(name) != name or bool(written(name))


@functools.cache
def overload(name: str) -> Any:
    packet, _, form = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), form)


@functools.cache
def takes_generator(name: str) -> bool:
    return any("Generator" in str(argument.type) for argument in _schema(name))


@functools.cache
def argument_names(name: str) -> list[str]:
    return [argument.name for argument in _schema(name)]


@functools.cache
def tensor_arguments(name: str) -> set[str]:
    """The names of the arguments that must be tensors."""
    return {each.name for each in _schema(name) if isinstance(each.type, torch.TensorType)}


@functools.cache
def written(name: str) -> list[str]:
    """The names of the arguments that the overload writes to."""
    return [argument.name for argument in _schema(name) if argument.is_write]


def arguments(name: str, device: torch.device, like: str | None = None) -> dict[str, Any]:
    """Arguments for the overload, with the values of its family or of the family of `like`."""
    chosen = _family_of(like or name)
    packet = name.partition(".")[0]
    values = {
        **{"self": 1, "input": 1, "size": SHAPE, "names": None, "generator": None},
        **{"dtype": chosen.dtype, "device": device, "out": 0, "out0": 0, "out1": 0},
        **chosen.values,
    }
    recurrent = _recurrent_arguments(name, device) if packet in _GATES else {}
    result = {}
    for argument in _schema(name):
        key = argument.name
        if key in recurrent:
            result[key] = recurrent[key]
        elif key not in values:
            if not argument.has_default_value():
                raise ValueError(f"the suite has no value for {key!r} of aten::{name}")
        elif isinstance(argument.type, torch.TensorType):
            result[key] = _tensor(packet, key, values[key], chosen.dtype, device)
        else:
            result[key] = values[key]
    return result


def results(name: str, keywords: Mapping[str, Any]) -> tuple[torch.Tensor, ...]:
    """All that the overload returns."""
    defaults = _positional_defaults(name)
    positional = [keywords.get(key, default) for key, default in defaults.items()]
    named = (keywords.keys() & argument_names(name)) - defaults.keys()
    result = overload(name)(*positional, **{key: keywords[key] for key in named})
    return result if isinstance(result, tuple) else (result,)


def call(name: str, keywords: Mapping[str, Any]) -> torch.Tensor:
    """The overload's first result."""
    return results(name, keywords)[0]


def draw(name: str, device: torch.device, **overrides: Any) -> torch.Tensor:
    """Call the overload with its family's values, and bring its first result to the CPU."""
    return call(name, arguments(name, device) | overrides).cpu()


@functools.cache
def _schema(name: str) -> list[Any]:
    return overload(name)._schema.arguments


@functools.cache
def _positional_defaults(name: str) -> dict[str, Any]:
    return {each.name: each.default_value for each in _schema(name) if not each.kwarg_only}


def _family_of(name: str) -> Family:
    if (found := family(name)) is None:
        raise ValueError(f"aten::{name} is in no family of checked overloads")
    return found


def _tensor(
    packet: str, key: str, value: float, dtype: torch.dtype, device: torch.device
) -> torch.Tensor:
    if key == "high":  # randint_like reads its bound on the host.
        return torch.tensor(value)
    shape: tuple[int, ...] = SHAPE
    if key == "out1":
        dtype = torch.bool
    elif packet == "multinomial":
        shape, dtype = ((SHAPE[0], 8), dtype) if key == "out" else (SHAPE, torch.float32)
    elif packet == "randperm":
        shape = (256,)
    elif "attention" in packet:
        shape = (1, 1, 16, 16)
    return torch.full(shape, value, dtype=dtype).to(device)


def _recurrent_arguments(name: str, device: torch.device) -> dict[str, Any]:
    """One step of two layers, which is the least that has dropout between them."""
    packet, _, form = name.partition(".")
    batch, width = 16, 4

    def full(value: float, *shape: int) -> torch.Tensor:
        return torch.full(shape, value).to(device)

    hidden = full(0.0, 2, batch, width)
    return {
        form: full(1.0, batch, width) if form == "data" else full(1.0, 1, batch, width),
        "batch_sizes": torch.tensor([batch]),
        "hx": [hidden, hidden] if packet == "lstm" else hidden,
        "params": [full(0.25, _GATES[packet] * width, width) for _ in range(4)],
        "num_layers": 2,
        **dict.fromkeys(("has_biases", "bidirectional", "batch_first"), False),
    }
