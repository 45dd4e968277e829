"""The pytest plugin of an xdist worker: it loads the backend, says so, and runs what is chosen."""

import faulthandler
import gc
import importlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
from _pytest.runner import runtestprotocol

from rngcert.runner import outcome
from rngcert_conformance import options
from rngcert_conformance.spec import REQUIREMENTS

# Importing torch and its compiler makes about a million objects that never die. At Python's usual
# threshold of 700, scanning them again and again takes a tenth of a run.
ALLOCATIONS_PER_COLLECTION = 100_000
#: The cases that start within this time share a watchdog, since starting its thread is slow.
WATCH_SECONDS = 0.25


def pytest_configure(config: pytest.Config) -> None:
    if settings := getattr(config, "workerinput", {}).get("rngcert"):
        config.pluginmanager.register(Worker(config, settings))


def _free_the_last_failure() -> None:
    """pytest keeps it for a debugger, and its traceback holds the check's tensors."""
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    gc.collect()


class Stream(pytest.Item):
    """Digests one stream, as an item, so that a crash or a hang costs only that digest."""

    backend: Any

    def runtest(self) -> None:
        from rngcert.runner import streams

        self.user_properties.append(("digest", digest := streams.digest(self.backend, self.name)))
        if digest is None:
            pytest.fail("the draw fails or does not repeat")


class Worker:
    def __init__(self, config: pytest.Config, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._backend: Any = None
        config.args = settings["paths"]
        gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
        os.dup2(2, 1)
        faulthandler.enable(file=2, all_threads=False)
        self._watch("load_timeout")
        if config.getoption("rngcert_unloaded"):
            # Importing torch imports the backends that ask for it, which may take the device.
            with mock.patch.dict(os.environ, TORCH_DEVICE_BACKEND_AUTOLOAD="0"):
                importlib.import_module("torch")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[Any]) -> None:
        channel = self._settings["channel"]
        if not session.testsfailed:  # The controller reports why collection failed.
            unloaded = session.config.getoption("rngcert_unloaded")
            channel.send({} if unloaded else self._load(session, items))
        gc.freeze()
        faulthandler.cancel_dump_traceback_later()
        self._watched_until = 0.0
        by_id = {item.nodeid: item for item in items}
        items[:] = [by_id[nodeid] for nodeid in channel.receive()]

    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Sends one event. xdist's five for each item would take longer than most checks do."""
        os.ftruncate(2, 0)  # Only this case's output explains its crash.
        if time.monotonic() > self._watched_until:
            self._watch("timeout")
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        self._settings["events"].send(json.dumps(outcome.event(reports)))
        if self._backend and any(each.failed for each in reports):
            self._leave_if_the_device_has_stopped()
        return True

    def pytest_sessionfinish(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        gc.freeze()  # Or pytest and Python each scan everything several times on the way out.

    def _leave_if_the_device_has_stopped(self) -> None:
        """Some errors stick, as a device-side assert does on CUDA, and would fail all the rest."""
        from rngcert.runner import device

        if not device.works(self._backend):
            # A lazy backend cannot sync while a tensor that it failed to compute is alive.
            _free_the_last_failure()
            if not device.works(self._backend):
                os._exit(1)

    def _load(self, session: pytest.Session, items: list[Any]) -> dict[str, Any]:
        """The greeting. Adds the streams to `items`."""
        from rngcert.runner import device, streams
        from rngcert_conformance import fresh
        from rngcert_conformance.backend import BackendError, Source

        try:
            self._backend, description = device.start(*options.source(session.config))
        except BackendError as error:
            return {"error": str(error)}
        if bare_cpu := self._backend.origin == Source("cpu"):
            fresh.fork_itself()
        forks = bare_cpu or session.config.getoption("rngcert_fork")
        cases = [self._describe(item, forks) for item in items]
        for name in streams.STREAMS:
            items.append(Stream.from_parent(session, name=name, path=Path(__file__)))
            items[-1].backend = self._backend
        names = {item.nodeid: item.name for item in items[len(cases) :]}
        return {"backend": description, "cases": cases, "streams": names}

    def _describe(self, item: pytest.Item, forks: bool) -> dict[str, Any]:
        requirement = str(dict(item.user_properties)["requirement"])
        claimed = self._backend.features.issuperset(REQUIREMENTS[requirement].features)
        starts_one = claimed and item.get_closest_marker("new_process") is not None
        return {
            "item": item.nodeid,
            "case": [requirement, item.name],
            "apart": starts_one and not forks,
        }

    def _watch(self, limit: str) -> None:
        # This watchdog is a native thread: it needs no GIL to show where a hang is, and exit.
        faulthandler.dump_traceback_later(self._settings[limit] + WATCH_SECONDS, exit=True, file=2)
        self._watched_until = time.monotonic() + WATCH_SECONDS
