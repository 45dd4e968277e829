"""CUDA's values and offsets. The cases are tabulated in `cuda_profile.cases`."""

import pytest

from rngcert_conformance.backend import Backend
from rngcert_conformance.cuda_profile.case import Case
from rngcert_conformance.cuda_profile.cases import CASES
from rngcert_conformance.cuda_profile.recording import RecordingError
from rngcert_conformance.cuda_profile.reference import Reference


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Load the reference during collection, so that a bad option is one error and not hundreds."""
    option = metafunc.config.getoption
    try:
        reference = Reference.from_options(option("rngcert_threads"), option("rngcert_reference"))
    except (RecordingError, ValueError) as error:
        raise pytest.Collector.CollectError(str(error)) from error
    metafunc.parametrize(
        ("reference", "requirement", "case"),
        [
            pytest.param(reference, id, case, id=case.name, marks=pytest.mark.requirement(id))
            for id, cases in CASES.items()
            for case in cases
        ],
    )


def test_draw(backend: Backend, reference: Reference, requirement: str, case: Case) -> None:
    reference.check(backend, requirement, case)
