"""A fault of torch's own kernels excuses one assertion, and only where those kernels run."""

from unittest import mock

import pytest
import torch

from rngcert_conformance.adapters.cpu import CpuBackend
from rngcert_conformance.failure import Mismatch

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnknownMarkWarning")


class WithCudasKernels(CpuBackend):
    kernels = "cuda"


class ZeroesItsOffset:
    """As CUDA's generator does when it refuses a state."""

    offset = 0

    def get_offset(self):
        return self.offset

    def set_offset(self, offset):
        if offset % 4:
            raise RuntimeError("offset must be a multiple of 4")
        self.offset = offset
        return self

    def set_state(self, state):
        return self.set_offset(0).set_offset(int(state[8]))


def test_only_cudas_kernels_may_zero_the_offset_of_a_refused_state():
    from rngcert_conformance.checks.test_philox import test_bad_offset

    with mock.patch.object(CpuBackend, "generator", lambda *_: ZeroesItsOffset()):
        with pytest.raises(pytest.skip.Exception, match="exempt: CUDA's `set_state`"):
            test_bad_offset(WithCudasKernels("cpu"), 7)
        with pytest.raises(Mismatch, match="the offset from before set_state"):
            test_bad_offset(CpuBackend("cpu"), 7)


def test_binomial_is_never_given_a_cuda_generator_and_cpu_tensors():
    from rngcert_conformance.checks.test_dispatch import test_generator_on_cpu_tensor

    with mock.patch.object(torch, "binomial") as binomial, pytest.raises(pytest.skip.Exception):
        test_generator_on_cpu_tensor(WithCudasKernels("cpu"), "binomial")
    binomial.assert_not_called()
