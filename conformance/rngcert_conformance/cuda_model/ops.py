"""torch's random ops on CPU tensors, with the numbers that CUDA would give those tensors."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rngcert_conformance import cuda_model as model
from rngcert_conformance.cuda_model.stream import Stream, fits_one_launch
from rngcert_conformance.cuda_model.tensors import (
    agreed_order,
    dtype_name,
    memory_order,
    read,
    write,
)

Kernel = Callable[..., Any]


def kernel(stream: Stream, op: Any, dropout_width: int | None = None) -> Kernel:
    """An ATen overload that draws from `stream`, whichever generator it is passed."""
    name = op.overloadpacket.__name__
    if name not in KERNELS:
        raise NotImplementedError(f"the CUDA model has no {op}")

    def call(*args: Any, generator: Any = None, out: Tensor | None = None, **options: Any) -> Any:
        if name == "native_dropout":
            options["width"] = dropout_width
        if out is not None and name in ("rand", "randn", "randint", "randperm"):
            options["dtype"] = out.dtype
        given = [arg for arg in args if not isinstance(arg, torch.Generator)]
        result = KERNELS[name](stream, *given, **options)
        return result if out is None else out.resize_(result.shape).copy_(result)

    return call


def _fill(sampler: Callable[..., np.ndarray], stream: Stream, self: Tensor, *args: Any) -> Tensor:
    view = self.permute(memory_order(self))
    if self.numel() and not view.is_contiguous():
        last = sum((self.size(dim) - 1) * self.stride(dim) for dim in range(self.dim()))
        if not fits_one_launch(last, self.element_size()):
            raise NotImplementedError("the CUDA model splits only dense tensors")
    write(view, sampler(stream, self.numel(), dtype_name(self), *args))
    return self


def _uniform_(stream: Stream, self: Tensor, *bounds: float) -> Tensor:
    _fill(model.uniform, stream, torch.view_as_real(self) if self.is_complex() else self, *bounds)
    return self


def _normal_(stream: Stream, self: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    if self.is_complex():
        _fill(model.normal, stream, torch.view_as_real(self), mean, std / math.sqrt(2))
        return self
    return _fill(model.normal, stream, self, mean, std)


def _normal(stream: Stream, mean: Any, std: Any = 1.0, size: Any = None, **options: Any) -> Tensor:
    if size is not None:
        return _normal_(stream, torch.empty(size, **options), mean, std)
    if not isinstance(std, Tensor):
        return _normal_(stream, mean.new_empty(mean.shape), 0.0, std).add_(mean)
    like = mean if isinstance(mean, Tensor) else std
    noise = like.new_empty(torch.broadcast_shapes(like.shape, std.shape))
    return _normal_(stream, noise).mul_(std).add_(mean)


def _random_(stream: Stream, self: Tensor, *bounds: int | None) -> Tensor:
    if not bounds:
        return _fill(model.random, stream, self)
    return _fill(model.randint, stream, self, *(0, *bounds)[-2:])


def _randint(stream: Stream, *args: Any, dtype: Any = torch.int64, **options: Any) -> Tensor:
    *bounds, size = args
    return _random_(stream, torch.empty(size, dtype=dtype, **options), *bounds)


def _randperm(stream: Stream, n: int, dtype: Any = torch.int64, **options: Any) -> Tensor:
    return write(torch.empty(n, dtype=dtype, **options), model.randperm(stream, n))


def _bernoulli_(stream: Stream, self: Tensor, p: Tensor | float = 0.5) -> Tensor:
    if not isinstance(p, Tensor):
        return _fill(model.bernoulli, stream, self, p)
    p = p.to(torch.float64 if self.dtype == torch.float64 else torch.float32).expand_as(self)
    order = agreed_order(self, p)
    flips = model.bernoulli_tensor(stream, read(p.permute(order)), dtype_name(self))
    write(self.permute(order), flips)
    return self


def _bernoulli(stream: Stream, self: Tensor, p: Tensor | float | None = None) -> Tensor:
    return _bernoulli_(stream, self.new_empty(self.shape), self if p is None else p)


def _native_dropout(
    stream: Stream, x: Tensor, p: float, train: bool | None, width: int | None = None
) -> tuple[Tensor, Tensor]:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    if width is None:
        dense = x.permute(memory_order(x)).is_contiguous()
        start = int(x.storage_offset())
        width = model.dropout_width(x.numel(), dtype_name(x), start) if dense else 1
    order = memory_order(x) if width > 1 else list(range(x.dim()))
    results = torch.empty_like(x), torch.empty_like(x, dtype=torch.bool)
    arrays = model.dropout(stream, read(x.permute(order)), dtype_name(x), p, width)
    for result, values in zip(results, arrays, strict=True):
        write(result.permute(order), values)
    return results


def _rrelu(
    stream: Stream,
    x: Tensor,
    noise: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
) -> Tensor:
    if not training:
        return torch.nn.functional.leaky_relu(x, (lower + upper) / 2)
    values, slopes = model.rrelu(stream, read(x), dtype_name(x), lower, upper)
    write(noise, slopes)
    return write(torch.empty_like(x), values)


def _multinomial(
    stream: Stream, weights: Tensor, samples: int, replacement: bool = False
) -> Tensor:
    rows = read(weights).reshape(-1, weights.size(-1))
    by_columns = not torch.empty_like(weights).is_contiguous()
    chosen = model.multinomial(stream, rows, dtype_name(weights), samples, replacement, by_columns)
    return write(torch.empty(*weights.shape[:-1], samples, dtype=torch.int64), chosen)


def _gamma(stream: Stream, alpha: Tensor) -> Tensor:
    return write(alpha.new_empty(alpha.shape), model.gamma(stream, read(alpha), dtype_name(alpha)))


def _dirichlet(stream: Stream, alpha: Tensor) -> Tensor:
    shares = model.dirichlet(stream, read(alpha).reshape(alpha.shape or 1), dtype_name(alpha))
    return write(alpha.new_empty(alpha.shape), shares)


def _rejection(name: str, op: Kernel, stream: Stream, *args: Any) -> Tensor:
    """CUDA's offset, with values from CPU's sampler that depend only on the stream's state."""
    offset = stream.reserve(model.REJECTION_INCREMENTS[name])
    generator = torch.Generator().manual_seed(int(stream.blocks(offset, 0)[0, 0]))
    return op(*(arg for arg in args if arg is not None), generator=generator)


def _factory(fill: Kernel) -> Kernel:
    return lambda stream, size, **options: fill(stream, torch.empty(size, **options))


#: By the name of the op.
KERNELS: dict[str, Kernel] = {
    "uniform_": _uniform_,
    "rand": _factory(_uniform_),
    "normal_": _normal_,
    "normal": _normal,
    "randn": _factory(_normal_),
    "random_": _random_,
    "randint": _randint,
    "randperm": _randperm,
    "bernoulli_": _bernoulli_,
    "bernoulli": _bernoulli,
    "exponential_": partial(_fill, model.exponential),
    "log_normal_": partial(_fill, model.log_normal),
    "cauchy_": partial(_fill, model.cauchy),
    "geometric_": partial(_fill, model.geometric),
    "native_dropout": _native_dropout,
    "rrelu_with_noise": _rrelu,
    "rrelu_with_noise_": lambda stream, x, *args: x.copy_(_rrelu(stream, x, *args)),
    "multinomial": _multinomial,
    "poisson": partial(_rejection, "poisson", torch.poisson),
    "binomial": partial(_rejection, "binomial", torch.binomial),
    "_standard_gamma": _gamma,
    "_sample_dirichlet": _dirichlet,
}
