"""Ties each check to its requirement, and gives it the backend under test."""

from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from rngcert_conformance import failure, fresh, reproduce
from rngcert_conformance.backend import Backend, BackendError, load
from rngcert_conformance.spec import REQUIREMENTS, Requirement

_OPTIONS = "rngcert_conformance.options"
_BACKEND = pytest.StashKey[Backend]()
_REQUIREMENT = pytest.StashKey[Requirement]()


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.import_plugin(_OPTIONS)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "requirement(id): the requirement that a check enforces")
    config.addinivalue_line("markers", "fresh_process: run where the runtime has not started")


def pytest_report_header(config: pytest.Config) -> str:
    device, profile = config.getoption("rngcert_device"), config.getoption("rngcert_profile")
    return f"rngcert: device {device} ({_load(config).variant}), profile {profile}"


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
        if not requirement.in_profile(config.getoption("rngcert_profile")):
            deselected.add(item)
    config.hook.pytest_deselected(items=[item for item in items if item in deselected])
    items[:] = [item for item in items if item not in deselected]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    _load(item.config).require(*item.stash[_REQUIREMENT].features)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    if pyfuncitem.get_closest_marker("fresh_process") is None:
        return None
    fresh.run(_load(pyfuncitem.config), pyfuncitem.function, **_arguments(pyfuncitem))
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Function, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo is not None:
        details = failure.details(call.excinfo.value, _script(item))
        # The item's copy reaches the teardown report, which is the one that JUnit output reads.
        item.user_properties.append(("failure", details))
        report.user_properties.append(("failure", details))
        report.sections.append((f"reproduce {item.stash[_REQUIREMENT].id}", details["reproduce"]))
    return report


@pytest.fixture
def backend(request: pytest.FixtureRequest) -> Iterator[Backend]:
    """The backend under test. Its default generators are restored after the check."""
    loaded = _load(request.config)
    with loaded.isolated():
        yield loaded


def _load(config: pytest.Config) -> Backend:
    if _BACKEND not in config.stash:
        try:
            config.stash[_BACKEND] = load(
                config.getoption("rngcert_device"), config.getoption("rngcert_import")
            )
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
    if item.cls is None and _BACKEND in item.config.stash:
        script = reproduce.script(
            item.function, _arguments(item), *item.config.stash[_BACKEND].source
        )
    options = item.config.pluginmanager.get_plugin(_OPTIONS)
    assert options is not None
    module = f"rngcert_conformance.checks.{item.path.stem}"
    case = item.nodeid.partition("::")[2]
    return script or reproduce.pytest_script(module, case, options.as_arguments(item.config))
