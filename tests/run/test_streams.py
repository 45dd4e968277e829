"""A digest changes when the numbers do, and only then."""

import pytest
import torch

from rngcert.runner.streams import STREAMS, digest
from rngcert_conformance.adapters.cpu import CpuBackend


class OtherNumbers(CpuBackend):
    def manual_seed(self, seed):
        super().manual_seed(seed + 1)

    def generator(self, seed=None):
        return super().generator(seed + 1)


class Unseeded(CpuBackend):
    def manual_seed(self, seed):
        pass


class NoGenerator(CpuBackend):
    def generator(self, seed=None):
        raise RuntimeError


@pytest.mark.parametrize("name", STREAMS)
def test_a_digest_follows_the_numbers(name):
    first = digest(CpuBackend("cpu"), name)
    torch.rand(3)
    assert digest(CpuBackend("cpu"), name) == first
    assert digest(OtherNumbers("cpu"), name) not in (first, None)


def test_a_draw_that_fails_or_does_not_repeat_has_no_digest():
    assert digest(Unseeded("cpu"), "rand") is None
    assert digest(NoGenerator("cpu"), "rand-generator") is None
