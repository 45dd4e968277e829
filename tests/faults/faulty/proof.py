"""A pytest plugin that runs each fault's case on the healthy backend, then on the faulty one.

It takes the place of pytest's own loop, and fails the session unless every fault is caught.
"""

import functools
import re
from unittest import mock

import pytest
from _pytest.runner import runtestprotocol

from rngcert_conformance import fresh
from rngcert_conformance.backend import load

from . import FAULTS


def pytest_addoption(parser):
    parser.addoption("--faults", default="", metavar="REGEX", help="try only these faults")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    if session.testsfailed:
        raise session.Interrupted("the checks could not be collected")
    option = session.config.getoption
    backend = load(option("rngcert_device"), option("rngcert_import"))
    items = {(dict(item.user_properties)["requirement"], item.name): item for item in session.items}
    say = session.config.pluginmanager.get_plugin("terminalreporter").write_line
    for fault in FAULTS.values():
        if fault.device == backend.device.type and re.search(option("faults"), fault.name):
            item = items.get((fault.requirement, fault.case))
            with fault.twin(backend):
                problem = find_problem(backend, fault, item) if item else f"no case {fault.case}"
            say(f"NOT PROVEN {fault.name}: {problem}" if problem else f"caught {fault.name}")
            session.testsfailed += bool(problem)
    return True


def find_problem(backend, fault, item):
    outcome, failure = run(item)
    if outcome != "passed":
        return f"the healthy twin {outcome}: {failure}"
    with mock.patch.object(fresh, "run", functools.partial(run_fresh, fresh.run, fault.name)):
        with fault.inject(backend):
            outcome, failure = run(item)
        if outcome != "failed":
            return f"the faulty backend {outcome}"
        raised = failure["expected"] == "no error"
        if raised != bool(fault.raises) or (raised and fault.raises not in failure["seen"]):
            return f"it failed for another reason: {failure['seen']}"
        script = failure["reproduce"]
        if fault.requirement.startswith("CUDA-"):
            return None  # Their scripts print the numbers, and do not judge them.
        # A script that counts compiles needs an empty cache.
        if item.get_closest_marker("fresh_process") or "compile_count" in script:
            shown = fresh.run(backend, shows_fault, script=script, raises=fault.raises)
        else:
            with backend.isolated(), fault.inject(backend):
                shown = shows_fault(backend, script, fault.raises)
    return None if shown else f"its script does not show it:\n{script}"


def run(item):
    """The outcome of one run of the case, and the details of its failure."""
    properties = list(item.user_properties)
    reports = runtestprotocol(item, log=False)
    item.user_properties[:] = properties
    report = next((report for report in reports if not report.passed), reports[0])
    return report.outcome, dict(report.user_properties).get("failure")


def shows_fault(backend, script, raises):
    try:
        exec(script, {"__name__": "__main__"})
    except Exception as error:
        return raises in str(error) if raises else isinstance(error, AssertionError)
    return False


def run_fresh(healthy_run, name, backend, function, shared=False, /, **arguments):
    return healthy_run(
        backend, with_fault, name=name, call=functools.partial(function, **arguments)
    )


def with_fault(backend, name, call):
    with FAULTS[name].inject(backend):
        return call(backend)
