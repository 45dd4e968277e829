"""Faults that keep every distribution right, and give other numbers or offsets than CUDA."""

import math
from unittest import mock

import torch

from .inject import XlaKernels, fault, results, skip_ahead


def from_uniforms(x, generator):
    return torch.rand(x.shape, device=x.device, generator=generator)


@fault("CUDA-01", "published_0_rand", on="xla")
def uniform_counts_down_from_one(backend):
    return results(rand=lambda u: 1 - u)


@fault("CUDA-02", "draw[uniform-float32]", on="xla")
def scaling_is_not_fused(backend):
    def uniform_(original, x, low, high, generator=None):
        low, high = torch.tensor([low, high])
        return x.copy_(from_uniforms(x, generator).cpu() * (high - low) + low)

    return XlaKernels(uniform_=uniform_)


@fault("CUDA-03", "draw[randint-int64]", on="xla")
def integers_are_scaled_uniforms(backend):
    def randint(original, low, high, size, dtype, **kwargs):
        return (torch.rand(size, **kwargs) * (high - low) + low).to(dtype)

    return XlaKernels(randint=randint)


@fault("CUDA-04", "draw[bernoulli-tensor-float32]", on="xla")
def tensor_bernoulli_has_the_common_layout(backend):
    return XlaKernels(
        bernoulli=lambda original, p, generator=None: (from_uniforms(p, generator) < p).to(p.dtype)
    )


@fault("CUDA-05", "draw[randn-float16]", on="xla")
def normal_inverts_its_cdf(backend):
    def randn(original, *args, dtype, **kwargs):
        return (math.sqrt(2) * torch.erfinv(2 * torch.rand(*args, **kwargs) - 1)).to(dtype)

    return XlaKernels(randn=randn)


@fault("CUDA-06", "draw[exponential-float32]", on="xla")
def exponential_takes_the_other_tail(backend):
    def exponential_(original, x, rate, generator=None):
        return x.copy_(-torch.log1p(-from_uniforms(x, generator)) / rate)

    return XlaKernels(exponential_=exponential_)


@fault("CUDA-07", "draw[rand-complex128]", on="xla")
def complex_parts_are_not_adjacent(backend):
    def rand(original, *size, dtype, **kwargs):
        return torch.complex(*original(2, *size, dtype=dtype.to_real(), **kwargs))

    return XlaKernels(rand=rand)


@fault("CUDA-08", "draw[dropout-float32]", on="xla")
def dropout_is_never_fused(backend):
    return XlaKernels(dropout=lambda original, x, p, **kw: original(x.clone(), p, inplace=True))


@fault("CUDA-09", "draw[dropout-in-place-float32]", on="xla")
def in_place_dropout_is_fused(backend):
    return XlaKernels(dropout=lambda original, x, p, **kw: x.copy_(original(x, p)))


@fault("CUDA-10", "draw[randperm-1000]", on="xla")
def randperm_sorts_uniforms(backend):
    return XlaKernels(randperm=lambda original, n, dtype, **kw: torch.rand(n, **kw).argsort())


@fault("CUDA-11", "draw[multinomial-one-float32]", on="xla")
def single_sample_searches_the_cdf(backend):
    return XlaKernels(multinomial=lambda original, x, n, **kw: original(x, 2, True, **kw)[:, :1])


@fault("CUDA-12", "draw[rrelu-float16]", on="xla")
def rrelu_counts_down_from_the_upper_slope(backend):
    def rrelu(original, x, lower, upper, training, generator=None):
        slopes = upper - from_uniforms(x, generator) * (upper - lower)
        return torch.where(x > 0, x, x * slopes.to(x.dtype))

    return XlaKernels(rrelu=rrelu)


@fault("CUDA-13", "draw[poisson-3000]", on="xla")
def poisson_reserves_more(backend):
    def poisson(original, x, generator=None):
        skip_ahead(generator)
        return original(x, generator=generator)

    return XlaKernels(poisson=poisson)


@fault("CUDA-20", "draw[gamma-float32]", on="xla")
def gamma_has_other_numbers(backend):
    def gamma(original, x, generator=None):
        return original(x.flip(0), generator=generator).flip(0)

    return XlaKernels(_standard_gamma=gamma)


@fault("CUDA-14", "draw[rand-second-lane]", on="xla")
def every_element_has_its_own_thread(backend):
    def rand(original, *args, **kwargs):
        threads = torch.xla.get_resident_threads()
        torch.xla.set_resident_threads(2 * threads)
        try:
            return original(*args, **kwargs)
        finally:
            torch.xla.set_resident_threads(threads)

    return XlaKernels(rand=rand)


@fault("CUDA-17", "draw[rand-2-GiB]", on="xla")
def huge_draw_wastes_no_increment(backend):
    def rand(original, n, **kwargs):
        halves = [original(size, **kwargs) for size in (n // 2, n - n // 2)]
        return torch.cat(halves)

    return XlaKernels(rand=rand)


@fault("CUDA-18", "draw[rand-40960]", on="xla")
def geometry_is_ignored(backend):
    return mock.patch.object(torch.xla, "set_resident_threads", lambda threads: None)


@fault("CUDA-19", "draw[rand-word-0xffffffff]", on="xla")
def uniform_can_be_one(backend):
    def rand(original, *args, **kwargs):
        values = original(*args, **kwargs)
        return torch.where(values == 0, 1, values)

    return XlaKernels(rand=rand)
