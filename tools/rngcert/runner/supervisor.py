"""Hands cases to workers, replaces a worker that is lost, and gathers the report."""

import queue
import shlex
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import rngcert_conformance
from rngcert.errors import CommandError
from rngcert.reports.escape import for_log
from rngcert.reports.model import BackendInfo, Case, Report, Result, Series, Settings
from rngcert.reports.stored import decode_result
from rngcert.runner.process import GRACE_SECONDS, Cancelled, WorkerLost, WorkerProcess
from rngcert.runner.tidy import last_words, tidy_backend, tidy_result, without_folders
from rngcert_conformance.spec import REQUIREMENTS

CHECKS = Path(rngcert_conformance.__file__).with_name("checks")
LEAST_SECONDS_TO_LOAD = 300.0

#: A case to check, or the name of a stream to digest.
Job = Case | str


@dataclass(frozen=True)
class Plan:
    device: str
    settings: Settings
    reference: Path | None
    timeout: float
    workers: int

    def options(self, prefix: str) -> list[str]:
        """The options that decide results, for `rngcert run` or, with its prefix, for pytest."""
        values = [
            ("device", self.device),
            ("profile", self.settings.profile),
            *(("import", module) for module in self.settings.imports),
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
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._workers: dict[int, WorkerProcess] = {}
        self._loaded: set[WorkerProcess] = set()
        self._results: dict[Case, Result] = {}
        self._digests: dict[str, str | None] = {}

    def __enter__(self) -> "Supervisor":
        try:
            for slot in range(self._plan.workers):
                self._spawn(slot)
            greeting = self._greeting(self._workers[0])
            self.backend = tidy_backend(BackendInfo(**greeting["backend"]))
            self.cases = _select([Case(*case) for case in greeting["cases"]], self._plan.settings)
        except BaseException:
            self._close(patience=0)
            raise
        self._streams: list[str] = [] if self._plan.settings.filters else greeting["streams"]
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._close(patience=0 if error_type else GRACE_SECONDS)

    def run(self, on_result: Callable[[Result], None]) -> None:
        jobs: list[Job] = [*self._streams, *self.cases]
        for job in jobs:
            self._jobs.put(job)
        with ThreadPoolExecutor(self._plan.workers) as pool:
            try:
                futures = [pool.submit(self._serve, slot, on_result) for slot in [*self._workers]]
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            finally:
                self._stop.set()

    def report(self) -> Report:
        """What has been found so far."""
        ids = dict.fromkeys(case.requirement for case in self.cases)
        return Report(
            suite=version("rngcert"),
            backend=self.backend,
            settings=self._plan.settings,
            requirements={id: REQUIREMENTS[id].title for id in ids},
            planned=len(self.cases),
            streams={name: self._digests.get(name) for name in self._streams},
            results=list(self._ordered_results()),
            series=self.series,
        )

    def _ordered_results(self) -> Iterator[Result]:
        """Scripts are most of a report's size, so a whole run keeps one for each check."""
        scripted = set()
        for result in filter(None, map(self._results.get, self.cases)):
            if result.reproduce and not self._plan.settings.filters:
                check = (result.case.requirement, result.case.name.partition("[")[0])
                if check in scripted:
                    result = replace(result, reproduce=self._plan.command(result.case))
                scripted.add(check)
            yield result

    def _serve(self, slot: int, on_result: Callable[[Result], None]) -> None:
        # pytest must know the following case in order to keep the fixtures that the two share.
        job = self._take()
        while job is not None:
            try:
                worker = self._workers.get(slot) or self._spawn(slot)
                if worker not in self._loaded:
                    self._greeting(worker)
                following = self._take()
                if isinstance(job, Case):
                    result = tidy_result(self._check(slot, job, following))
                    with self._lock:
                        self._results[job] = result
                        on_result(result)
                else:
                    self._digests[job] = self._digest(slot, job)
            except Cancelled:
                return
            job = following

    def _take(self) -> Job | None:
        try:
            return self._jobs.get_nowait()
        except queue.Empty:
            return None

    def _check(self, slot: int, case: Case, following: Job | None) -> Result:
        try:
            return decode_result(self._ask(slot, case=case, next=following))
        except WorkerLost as lost:
            seen = f"{lost.cause}\n{last_words(lost.output)}".rstrip()
            return Result(case, lost.outcome, "the check finishes", seen, self._plan.command(case))

    def _digest(self, slot: int, name: str) -> str | None:
        try:
            return self._ask(slot, stream=name)
        except WorkerLost:
            return None

    def _ask(self, slot: int, **request: object) -> Any:
        usable = False
        try:
            reply = self._workers[slot].ask(request, self._plan.timeout)
            usable = reply["usable"]
            return reply["answer"]
        finally:
            if not usable:
                self._workers.pop(slot).close()

    def _spawn(self, slot: int) -> WorkerProcess:
        arguments = [str(self._plan.timeout), str(CHECKS), *self._plan.options("rngcert-")]
        self._workers[slot] = WorkerProcess(arguments, self._stop)
        return self._workers[slot]

    def _greeting(self, worker: WorkerProcess) -> dict[str, Any]:
        try:
            greeting = worker.receive(max(self._plan.timeout, LEAST_SECONDS_TO_LOAD))
        except WorkerLost as lost:
            message = (
                f"cannot start on {self._plan.device}: {lost.cause}\n{last_words(lost.output)}"
            )
            raise CommandError(for_log(message.rstrip())) from lost
        if "error" in greeting:
            raise CommandError(for_log(greeting["error"]))
        self._loaded.add(worker)
        return greeting

    def _close(self, patience: float) -> None:
        while self._workers:
            _, worker = self._workers.popitem()
            worker.close(patience if worker in self._loaded else 0)


def _select(cases: Sequence[Case], settings: Settings) -> list[Case]:
    """The cases that match a filter, in the order of the specification."""
    for text in settings.filters:
        if not any(text in str(case) for case in cases):
            raise CommandError(f"no case of profile {settings.profile} matches -k {text!r}")
    order = {id: position for position, id in enumerate(REQUIREMENTS)}
    selected = (c for c in cases if any(text in str(c) for text in settings.filters or [""]))
    return sorted(selected, key=lambda case: order[case.requirement])
