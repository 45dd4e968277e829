"""Gives the stand-in's arithmetic its results, so that a small program has a loss there.

CUDA's own code still chooses each result's strides and moves the generator.
"""

import torch
from cuda_rig import host
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


class OnTheHost(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        missed = host.missed()
        result = func(*args, **kwargs or {})
        if host.missed() > missed:
            assert torch.Tag.nondeterministic_seeded not in func.tags, func
            args, kwargs = tree_map_only(torch.Tensor, host.alias, (args, kwargs or {}))
            values = tree_leaves(func(*args, **kwargs))
            for output, value in zip(tree_leaves(result), values, strict=True):
                host.alias(output).copy_(value)
        return result


def install():
    host.install()
    OnTheHost().__enter__()
