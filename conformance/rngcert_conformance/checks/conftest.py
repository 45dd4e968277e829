"""Ties each check to its requirement, and gives it the backend under test."""

import traceback
import warnings
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from rngcert_conformance import diagnosis, failure, fresh, options, premises, reproduce
from rngcert_conformance.backend import Backend, BackendError, Source, load
from rngcert_conformance.spec import REQUIREMENTS, Requirement

_OPTIONS = "rngcert_conformance.options"
_BACKEND = pytest.StashKey[Backend]()
_REQUIREMENT = pytest.StashKey[Requirement]()
_WARNINGS = pytest.StashKey[list[warnings.WarningMessage]]()


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.import_plugin(_OPTIONS)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "requirement(id): the requirement that a check enforces")
    config.addinivalue_line("markers", "fresh_process(shared): run in a new process, or share one")
    config.addinivalue_line("markers", "new_process: added to each check that starts a process")
    fresh.use_fork(config.getoption("rngcert_fork"))


def pytest_report_header(config: pytest.Config) -> str:
    device, profile = config.getoption("rngcert_device"), config.getoption("rngcert_profile")
    variant = "not loaded" if config.getoption("rngcert_unloaded") else _load(config).variant
    return f"rngcert: device {device} ({variant}), profile {profile}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    cases: set[tuple[str, str]] = set()
    deselected = set()
    for item in items:
        if item.path.parent != Path(__file__).parent:
            continue
        requirement = item.stash[_REQUIREMENT] = _requirement_of(item)
        if (requirement.id, item.name) in cases:
            raise pytest.UsageError(f"{requirement.id} has two cases named {item.name}")
        cases.add((requirement.id, item.name))
        item.user_properties.append(("requirement", requirement.id))
        item.extra_keyword_matches.add(requirement.id)
        if item.get_closest_marker("fresh_process") or "unloaded" in _fixtures(item):
            item.add_marker("new_process")
        if not requirement.in_profile(config.getoption("rngcert_profile")):
            deselected.add(item)
    config.hook.pytest_deselected(items=[item for item in items if item in deselected])
    items[:] = [item for item in items if item not in deselected]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if not _stays_unloaded(item):
        _load(item.config).require(*item.stash[_REQUIREMENT].features)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    presumed = [name for mark in item.iter_markers("presumes") for name in mark.args]
    with warnings.catch_warnings(record=True) as item.stash[_WARNINGS]:
        try:
            yield
        except failure.Mismatch:
            if premises.REPEATS in presumed:
                premises.confirm(_load(item.config), [premises.REPEATS])
            raise
        if presumed:
            premises.confirm(_load(item.config), presumed)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    if (mark := pyfuncitem.get_closest_marker("fresh_process")) is None:
        return None
    shared = mark.kwargs.get("shared", False)
    fresh.run(_source(pyfuncitem.config), pyfuncitem.function, shared, **_arguments(pyfuncitem))
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Function, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo is not None:
        loaded = item.config.stash.get(_BACKEND, None)
        lacks = loaded.lacks if loaded else failure.is_missing
        details = failure.details(call.excinfo.value, _script(item), lacks)
        # The item's copy reaches the teardown report, which is the one that JUnit output reads.
        item.user_properties.append(("failure", details))
        report.user_properties.append(("failure", details))
        report.sections.append((f"reproduce {item.stash[_REQUIREMENT].id}", details["reproduce"]))
    if call.excinfo is not None and not report.passed:
        context = _context(item, call.excinfo.value)
        item.user_properties.append(("context", context))
        if context["warnings"]:
            report.sections.append(("warnings", "\n".join(context["warnings"])))
    if call.excinfo is not None and report.skipped:
        traceback.clear_frames(call.excinfo.tb)  # They may hold a huge draw.
    return report


@pytest.fixture
def backend(request: pytest.FixtureRequest) -> Iterator[Backend | None]:
    """The backend under test. Its default generators are restored after the check."""
    if request.node.get_closest_marker("fresh_process"):
        yield None  # The new process loads its own.
        return
    loaded = _load(request.config)
    with loaded.isolated():
        yield loaded


@pytest.fixture
def unloaded(request: pytest.FixtureRequest) -> Source:
    """The backend for `fresh.run`, in a check that must leave the device to new processes."""
    return _source(request.config)


def _context(item: pytest.Function, error: BaseException) -> dict[str, Any]:
    """What explains a case that did not pass."""
    warned = list(dict.fromkeys(str(each.message) for each in item.stash.get(_WARNINGS, [])))
    backend, requirement = item.config.stash.get(_BACKEND, None), item.stash[_REQUIREMENT].id
    context: dict[str, Any] = {"warnings": warned[: failure.CONTEXT]}
    if isinstance(error, pytest.skip.Exception):
        return context | {"cause": diagnosis.of_skip(backend, str(error.msg), warned)}
    mismatch, parameters = failure.located(error), _arguments(item).values()
    cause = diagnosis.of_failure(backend, requirement, parameters, mismatch, warned)
    return context | {"chain": list(mismatch.chain), "cause": cause}


def _source(config: pytest.Config) -> Source:
    return Source(*options.source(config))


def _fixtures(item: pytest.Item) -> list[str]:
    return getattr(item, "fixturenames", [])


def _stays_unloaded(item: pytest.Item) -> bool:
    return bool(
        item.config.getoption("rngcert_unloaded") and item.get_closest_marker("new_process")
    )


def _load(config: pytest.Config) -> Backend:
    if _BACKEND not in config.stash:
        try:
            config.stash[_BACKEND] = load(*_source(config))
        except BackendError as error:
            raise pytest.UsageError(str(error)) from error
    return config.stash[_BACKEND]


def _requirement_of(item: pytest.Item) -> Requirement:
    ids = [name for mark in item.iter_markers("requirement") for name in mark.args]
    if len(ids) != 1:
        raise pytest.UsageError(
            f"{item.nodeid} needs exactly one requirement mark and has {len(ids)} "
            "(parameterized.expand drops the marks above it)"
        )
    if ids[0] not in REQUIREMENTS:
        raise pytest.UsageError(f"{item.nodeid} names the unknown requirement {ids[0]}")
    return REQUIREMENTS[ids[0]]


def _arguments(item: pytest.Function) -> dict[str, object]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _script(item: pytest.Function) -> str:
    script = None
    if item.cls is None:
        script = reproduce.script(item.function, _arguments(item), _source(item.config))
    module = f"rngcert_conformance.checks.{item.path.stem}"
    case = item.nodeid.partition("::")[2]
    return script or reproduce.pytest_script(module, case, options.as_arguments(item.config))
