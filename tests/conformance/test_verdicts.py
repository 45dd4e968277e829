"""A check must not pass for the wrong reason, nor fail for another requirement's."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from rngcert_conformance import expect, failure
from rngcert_conformance.backend import load
from rngcert_conformance.failure import Mismatch

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnknownMarkWarning")


class Replacing(TorchFunctionMode):
    def __init__(self, **kernels):
        super().__init__()
        self.kernels = kernels

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kernel = self.kernels.get(func.__name__, lambda original, *a, **k: original(*a, **k))
        return kernel(func, *args, **kwargs or {})


def raising(error):
    def kernel(*arguments, **options):
        raise error

    return kernel


@pytest.fixture
def backend():
    loaded = load("cpu")
    with loaded.isolated():
        yield loaded


@pytest.mark.parametrize("error", [NotImplementedError("no kernel"), RuntimeError("broken")])
def test_an_op_that_always_raises_has_refused_nothing(backend, error):
    from rngcert_conformance.checks import test_ops

    for call in test_ops.BAD_PARAMETERS.keys() - {"poisson-out-elsewhere"}:
        op = call.partition("-")[0]
        with Replacing(**{op: raising(error)}), pytest.raises(type(error)):
            test_ops.test_bad_parameter(backend, call)
    with Replacing(bernoulli=raising(error)), pytest.raises(type(error)):
        test_ops.test_bad_probability(backend, 1.5)
    with Replacing(normal=raising(error)), pytest.raises(type(error)):
        test_ops.test_bad_deviation(backend)


def test_a_missing_op_is_no_refusal_but_a_missing_dtype_is():
    with pytest.raises(NotImplementedError), expect.error("it", RuntimeError):
        torch.empty(3, layout=torch.sparse_coo).uniform_()
    with expect.error("it", RuntimeError):
        torch.ones(3).long().uniform_()


@pytest.mark.parametrize(
    ("module", "check", "arguments"),
    [
        ("test_device_module", "test_checkpoint", ["non-reentrant"]),
        ("test_seeding", "test_training_resumes", []),
        ("test_modes", "test_action_after_each_draw", ["sync", "default"]),
    ],
)
def test_a_check_of_something_else_needs_no_dropout(backend, module, check, arguments):
    checks = pytest.importorskip(f"rngcert_conformance.checks.{module}")
    with Replacing(dropout=raising(NotImplementedError())):
        getattr(checks, check)(backend, *arguments)
    with Replacing(dropout=raising(RuntimeError("broken"))), pytest.raises(RuntimeError):
        getattr(checks, check)(load("cpu"), *arguments)


@pytest.mark.parametrize("requirement", ["GEN-04", "OP-02", "SEED-04"])
def test_a_premise_skips_only_where_it_is_false(backend, requirement):
    from rngcert_conformance import premises

    premises.confirm(backend, [requirement])
    with Replacing(rand=raising(NotImplementedError())):
        premises.confirm(load("cpu"), [requirement])
    with (
        Replacing(rand=lambda original, shape, **options: torch.zeros(shape)),
        pytest.raises(pytest.skip.Exception, match=f"see {requirement}"),
    ):
        premises.confirm(load("cpu"), [requirement])


def test_details_name_the_line_and_quote_only_the_suite(backend):
    from rngcert_conformance.checks import test_generator

    with Replacing(rand=raising(NotImplementedError())), pytest.raises(RuntimeError) as caught:
        test_generator.test_draws_advance(backend)
    details = failure.details(caught.value, "")
    assert details["missing"]
    assert details["where"].endswith(", in kernel")

    with Replacing(rand=lambda *_, **__: torch.zeros(1)), pytest.raises(Mismatch) as caught:
        test_generator.test_draws_advance(backend)
    details = failure.details(caught.value, "")
    assert not details["missing"]
    assert ", in test_draws_advance\nexpect.different(numbers, previous" in details["where"]
