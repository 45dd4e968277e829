"""Chooses the cases, has pytest sessions run them, and gathers the report."""

import json
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import rngcert_conformance
from rngcert import __version__
from rngcert.errors import CommandError
from rngcert.reports import grouping
from rngcert.reports.escape import for_log
from rngcert.reports.model import BackendInfo, Case, Report, Result, Series, Settings
from rngcert.reports.stored import decode_result
from rngcert.runner import process
from rngcert.runner.process import GRACE_SECONDS, Event, SessionProcess
from rngcert.runner.tidy import tidy_backend, tidy_result, without_folders
from rngcert_conformance.spec import REQUIREMENTS

CHECKS = Path(rngcert_conformance.__file__).with_name("checks")
LEAST_SECONDS_TO_LOAD = 300.0
#: A worker that lags the first in loading by both of these is taken to be waiting for the device.
LEAST_SECONDS_TO_FOLLOW = 60.0
TIMES_SLOWER = 2


@dataclass(frozen=True)
class Plan:
    device: str
    settings: Settings
    reference: Path | None
    timeout: float
    workers: int
    adapter: str | None = None
    features: Sequence[str] = ()
    fork: bool = False

    def options(self, prefix: str) -> list[str]:
        """The options that decide results, for `rngcert run` or, with its prefix, for pytest."""
        values = [
            ("device", self.device),
            ("profile", self.settings.profile),
            *(("import", module) for module in self.settings.imports),
            ("adapter", self.adapter),
            *(("feature", feature) for feature in self.features),
            ("threads", self.settings.threads),
            ("reference", self.reference),
        ]
        return [f"--{prefix}{name}={value}" for name, value in values if value is not None]

    def command(self, case: Case) -> str:
        """The command that runs `case` again."""
        return without_folders(shlex.join(["rngcert", "run", *self.options(""), "-k", str(case)]))


class Supervisor:
    """Use as a context manager: entering loads the backend, and leaving ends every worker."""

    def __init__(self, plan: Plan) -> None:
        self.series: Series | None = None
        self._plan = plan
        self._load_timeout = max(plan.timeout, LEAST_SECONDS_TO_LOAD)
        self._running = ExitStack()
        self._results: dict[Case, Result] = {}
        self._digests: dict[str, str | None] = {}

    def __enter__(self) -> "Supervisor":
        with ExitStack() as undo:
            undo.push(self._running)
            fork = ["--rngcert-fork"] if self._plan.fork else []
            first = self._start([str(CHECKS)], self._plan.workers, *fork)
            self._session = self._running.enter_context(first)
            greeting = self._greeting()
            self.backend = tidy_backend(BackendInfo(**greeting["backend"]))
            found = {Case(*each["case"]): each for each in greeting["cases"]}
            self.cases = _select(list(found), self._plan.settings)
            undo.pop_all()
        self._items = {found[case]["item"]: case for case in self.cases}
        self._streams: dict[str, str] = {} if self._plan.settings.filters else greeting["streams"]
        self._apart = [item for item, case in self._items.items() if found[case]["apart"]]
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def run(self, on_result: Callable[[Result], None]) -> None:
        together = [item for item in self._items if item not in self._apart]
        files = sorted({str(Path(CHECKS, item.partition("::")[0])) for item in self._apart})
        workers = min(self._plan.workers, len(self._apart))
        # It never loads the backend, so it can import torch while the first is at work.
        second = self._start(files, workers, "--rngcert-unloaded") if files else nullcontext()
        with second as unloaded:
            with self._running:  # Its end frees the device.
                self._finish(self._session, [*self._streams, *together], on_result)
            if unloaded:
                self._finish(unloaded, self._apart, on_result)

    def report(self) -> Report:
        """What has been found so far."""
        ids = dict.fromkeys(case.requirement for case in self.cases)
        return Report(
            suite=__version__,
            backend=self.backend,
            settings=self._plan.settings,
            requirements={id: REQUIREMENTS[id].title for id in ids},
            planned=len(self.cases),
            streams={name: self._digests.get(name) for name in self._streams.values()},
            results=list(self._ordered_results()),
            series=self.series,
        )

    def _ordered_results(self) -> Iterator[Result]:
        """Scripts are most of a report, so a whole run keeps one for each check and cause."""
        scripted: set[tuple[str, ...]] = set()
        for result in filter(None, map(self._results.get, self.cases)):
            if result.reproduce and not self._plan.settings.filters:
                kinds = {(result.case.requirement, result.case.check), grouping.key(result)}
                if kinds <= scripted:
                    result = replace(result, reproduce=self._plan.command(result.case))
                scripted |= kinds
            yield result

    def _start(
        self, paths: Sequence[str], workers: int, *options: str
    ) -> AbstractContextManager[SessionProcess]:
        settings = {
            "checks": str(CHECKS),
            "paths": paths,
            "workers": workers,
            "timeout": self._plan.timeout,
            "load_timeout": self._load_timeout,
        }
        arguments = [json.dumps(settings), *self._plan.options("rngcert-"), *options]
        return process.start(arguments)

    def _greeting(self) -> Event:
        """What the backend is, once every worker has loaded it."""
        start, patience = time.monotonic(), self._load_timeout + GRACE_SECONDS
        # xdist numbers its workers, and replaces one that dies whether or not it had loaded.
        waiting = {f"gw{number}" for number in range(self._plan.workers)}
        loaded: list[Event] = []
        failed: list[Event] = []
        while waiting and (event := self._session.receive(start + patience - time.monotonic())):
            if "worker" not in event:
                raise self._cannot_load(event)
            if event["worker"] in waiting:
                waiting.remove(event["worker"])
                (failed if "error" in event else loaded).append(event)
                if loaded == [event]:
                    took = time.monotonic() - start
                    patience = took + max(LEAST_SECONDS_TO_FOLLOW, TIMES_SLOWER * took)
        if not loaded:
            raise self._cannot_load(failed[0] if failed else {"error": "no answer", "lost": True})
        if failed or waiting:
            cause = failed[0]["error"] if failed else "it is still waiting"
            raise CommandError(
                for_log(
                    f"one worker opened {self._plan.device} but another could not: {cause}\n"
                    "If only one process can open this device, use one worker: leave out -n."
                )
            )
        return loaded[0]

    def _cannot_load(self, event: Event) -> CommandError:
        context = f"cannot start on {self._plan.device}: " if event.get("lost") else ""
        return CommandError(for_log(context + event["error"]))

    def _finish(
        self, session: SessionProcess, items: Sequence[str], on_result: Callable[[Result], None]
    ) -> None:
        session.send(items)
        # A worker's own watchdog comes first, because it can say where the hang is.
        patience = self._load_timeout + 2 * self._plan.timeout + GRACE_SECONDS
        pending = set(items)
        while pending:
            event = session.receive(patience)
            if event is None:
                raise CommandError(f"no worker has answered for {patience:g} s")
            if "error" in event:
                raise self._cannot_load(event)
            if (item := event.get("item")) in pending:
                pending.remove(item)
                if item in self._streams:
                    self._digests[self._streams[item]] = event.get("digest")
                else:
                    result = tidy_result(self._result(self._items[item], event))
                    self._results[result.case] = result
                    on_result(result)
        session.wait()

    def _result(self, case: Case, event: Event) -> Result:
        if outcome := event.get("lost"):
            lost = Result(case, outcome, "the check finishes", event["seen"])
            seconds = self._plan.timeout if outcome == "timeout" else None
            return replace(lost, reproduce=self._plan.command(case), seconds=seconds)
        fields = {"requirement": case.requirement, "case": case.name, "seconds": event["seconds"]}
        return decode_result({**fields, **event["result"]})


def _select(cases: Sequence[Case], settings: Settings) -> list[Case]:
    """The cases that match a filter, in the order of the specification."""
    for text in settings.filters:
        if not any(text in str(case) for case in cases):
            raise CommandError(f"no case of profile {settings.profile} matches -k {text!r}")
    order = {id: position for position, id in enumerate(REQUIREMENTS)}
    selected = (c for c in cases if any(text in str(c) for text in settings.filters or [""]))
    return sorted(selected, key=lambda case: order[case.requirement])
