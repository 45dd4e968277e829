"""What the manual says that CUDA does. Only for the stand-in: one call here would fault a GPU."""

from unittest import mock

import pytest
import torch
from cuda_rig import host

from rngcert_conformance import overrides
from rngcert_conformance.backend import load
from rngcert_conformance.cuda_profile.cases import CASES
from rngcert_conformance.cuda_profile.reference import Reference
from rngcert_conformance.failure import Mismatch


@pytest.fixture
def generator():
    return torch.Generator("cuda").manual_seed(1).set_offset(8)


def test_a_refused_state_has_set_the_seed_and_zeroed_the_offset(generator):
    with pytest.raises(RuntimeError, match="multiple of 4"):
        generator.set_state(torch.tensor([5, 7]).view(torch.uint8))
    assert (generator.initial_seed(), generator.get_offset()) == (5, 0)


def test_there_is_no_randperm_in_bfloat16():
    with pytest.raises(RuntimeError, match="not implemented for 'BFloat16'"):
        torch.randperm(9, dtype=torch.bfloat16, device="cuda")


def test_poisson_draws_before_it_refuses_an_out_on_the_cpu(generator):
    with pytest.raises(RuntimeError, match="device"):
        torch.ops.aten.poisson.out(torch.ones(4).cuda(), generator, out=torch.ones(4))
    assert generator.get_offset() == 8 + 20


def test_binomial_launches_its_kernel_on_the_cpus_memory(generator):
    with pytest.raises(host.HostMemoryError):
        torch.binomial(torch.ones(4), torch.ones(4), generator)


@pytest.mark.parametrize("strides", [(7, 1), (1, 3), (5, 15), (0, 1)])
def test_multinomials_noise_is_laid_out_as_its_weights(strides):
    weights, seen = torch.ones(200).cuda().as_strided((3, 7), strides), []

    def note(keys, noise, *args, **kwargs):
        seen.append(noise.stride())
        return noise

    with overrides.installed([(torch.ops.aten.exponential_.default, "BackendSelect", note)]):
        torch.multinomial(weights, 2)
    assert seen == [torch.empty_like(weights, device="cpu").stride()]


def test_a_torch_with_an_older_stream_is_not_judged():
    with (
        mock.patch.object(torch, "__version__", "2.6.0+cu124"),
        pytest.raises(pytest.skip.Exception, match=r"torch 2\.6 has another stream"),
    ):
        Reference().check(load("cuda"), "CUDA-02", CASES["CUDA-02"][0])


@pytest.mark.parametrize(("version", "warns"), [("2.7.0", 0), ("2.14.1", 0), ("2.15.0a0", 1)])
def test_a_failure_on_a_torch_that_was_not_tried_says_so(version, warns):
    other_gpu = Reference(threads=256)
    with mock.patch.object(torch, "__version__", version), pytest.raises(Mismatch) as failure:
        other_gpu.check(load("cuda"), "CUDA-02", CASES["CUDA-02"][0])
    assert str(failure.value).count("may have another stream") == warns
