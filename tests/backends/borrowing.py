"""The toy backend with the gaps of a young one, and an adapter for it that is not packaged.

`rand` runs on the CPU and draws from the CPU's generator, or raises for the device's own. Dropout
and `exponential_` do not exist, and the device module has no `default_generators`.
"""

import torch
import toy_backend

from rngcert_conformance.backend import Backend

_library = torch.library.Library("aten", "IMPL", "PrivateUse1")


def _uniform_on_the_cpu(x, low=0.0, high=1.0, *, generator=None):
    return x.copy_(torch.empty(x.shape).uniform_(low, high, generator=generator))


def _absent(*arguments, **options):
    raise NotImplementedError("the device has no such kernel")


def set_up():
    _library.impl("uniform_", _uniform_on_the_cpu)
    for name in ("exponential_", "native_dropout", "bernoulli_.float"):
        _library.impl(name, _absent)
    del toy_backend.module.default_generators


class Adapter(Backend):
    def default_generators(self):
        return [torch.ops.toy.default_generator()]
