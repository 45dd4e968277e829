"""Where two runs part, and why."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from rngcert.tracing.reading import causes
from rngcert.tracing.reading.model import Cause, Draw, Finding, Place, Trace
from rngcert.tracing.reading.pairing import Pair, pairs

_ROUNDED = {"float16": 2e-3, "bfloat16": 2e-2}
_PREFETCHED = Cause(
    "a loader ran further ahead",
    "A loader's thread or worker made more draws at the end of one run. No draw came after them.",
)
_IDLE_SEED = Cause(
    "a loader drew another seed",
    "No worker was started with it, and the CPU's other draws agree. Accelerate does this on XLA.",
)
_NOTES = (_PREFETCHED, _IDLE_SEED)
#: One of these explains the other run's draws that stand in its place.
_STAND_FOR_SEVERAL = (causes.CUDNN, causes.INDUCTOR, causes.RANGE)

Judged = tuple[Pair, Cause | None]


def differences(a: Trace, b: Trace) -> list[Finding]:
    """One for each cause, in the order in which they first appear."""
    found: dict[str, Finding] = {}
    explained = list(_explained(_Judge(a, b).all()))
    seeds_matter = _do_loaders_seeds_matter(explained, a, b)
    for pair, cause in explained:
        if not seeds_matter and all(x.place.is_a_loaders_seed for x in pair[:2] if x):
            cause = _IDLE_SEED if cause is not _PREFETCHED else cause
        if cause.title in found:
            found[cause.title].count += 1
            continue
        draws = _shown(pair, cause, a, b)
        sets = [x.set for x in draws if x.set] if cause in (causes.SEED, causes.STATE) else []
        sets = [each.origin for each in sets] if cause is causes.SEED else sets
        found[cause.title] = Finding(cause, draws, sets, is_note=cause in _NOTES)
    return sorted(found.values(), key=lambda finding: finding.is_note)


class _Judge:
    def __init__(self, a: Trace, b: Trace) -> None:
        self._traces = a, b
        self._of_calls = functools.lru_cache(1 << 16)(causes.of_calls)
        #: The ranks' streams in which a difference has been seen.
        self._parted: set[tuple[Any, ...]] = set()

    def all(self) -> Iterator[Judged]:
        paired = list(pairs(*self._traces))
        last = {_user(x): x for pair in paired if pair.a and pair.b for x in pair[:2] if x}
        threads = {x.place.thread for x in last.values() if x.place.stream != "cpu"}
        for pair in paired:
            a, b, _ = pair
            if a and b:
                cause = self._both(a, b, pair.moved)
            elif alone := a or b:
                previous = last.get(_user(alone))
                is_late = previous and previous.number < alone.number
                place = alone.place
                if is_late and _is_a_loaders(place, threads):
                    cause = _PREFETCHED
                else:
                    cause = self._alone(place) or (causes.MISSING if a else causes.EXTRA)
            if cause and cause is not _PREFETCHED:
                self._parted.update(_stream(x.place) for x in (a, b) if x)
            yield pair, cause

    def _alone(self, place: Place) -> Cause | None:
        other = self._traces[1 - place.run].places
        version = place.via == "trunc_normal_" and other and causes.of_versions(place, other[0])
        return version or causes.of_kernel(place) or (causes.RANGE if place.is_range else None)

    def _both(self, a: Draw, b: Draw, moved: bool) -> Cause | None:
        if cause := causes.of_generators(a.place, b.place):
            return cause
        if a.seed != b.seed:
            return causes.SEED
        if cause := self._of_calls(a.place, b.place):
            return cause
        if _covers(a, b) or _covers(b, a):
            return None
        if a.start != b.start:
            if _stream(a.place) in self._parted:
                return causes.FOLLOWS
            return causes.REORDERED if moved else causes.STATE
        if a.end != b.end or not _close(a, b):
            return causes.of_results(a.place, b.place)
        return None


def _explained(judged: Iterable[Judged]) -> Iterator[tuple[Pair, Cause]]:
    def is_loose(each: Judged) -> bool:
        return each[1] in (causes.MISSING, causes.EXTRA, *_STAND_FOR_SEVERAL)

    for loose, group in itertools.groupby(judged, is_loose):
        if loose:
            adjacent = list(group)
            group = iter([x for x in adjacent if x[1] in _STAND_FOR_SEVERAL] or adjacent)
        yield from ((pair, cause) for pair, cause in group if cause)


def _do_loaders_seeds_matter(explained: Iterable[Judged], a: Trace, b: Trace) -> bool:
    """A worker also gives its seed to Python and NumPy, whose draws are not in the trace."""
    if any((x.place.via, x.generator) == ("loader", "cpu") for x in (*a.sets, *b.sets)):
        return True
    differing = (x.place for pair, cause in explained if cause not in _NOTES for x in pair[:2] if x)
    return any(place.stream == "cpu" and not place.is_a_loaders_seed for place in differing)


def _shown(pair: Pair, cause: Cause, a: Trace, b: Trace) -> list[Draw]:
    """Beside a draw that is out of place, the one that got its numbers in the other run."""
    draws = [draw for draw in (pair.a, pair.b) if draw]
    if cause in _NOTES or (len(draws) == 2 and cause is not causes.REORDERED):
        return draws
    own = min(draws, key=lambda draw: draw.number)
    state = _stream(own.place), own.seed, own.start
    others = (b, a)[own.place.run].draws
    other = next((x for x in others if (_stream(x.place), x.seed, x.start) == state), None)
    return sorted([own, other], key=lambda draw: draw.place.run) if other else draws


def _covers(whole: Draw, part: Draw) -> bool:
    """Whether `part` is one of several entries that add up to the range `whole`."""
    ends: list[Any] = [whole.start, part.start, part.end, whole.end]
    if not (whole.place.is_range and all(type(end) is int for end in ends)):
        return False
    return ends == sorted(ends)


def _close(a: Draw, b: Draw) -> bool:
    if a.packed == b.packed or not (a.packed and b.packed):
        return True
    tolerance = _ROUNDED.get(a.place.dtype, 1e-4) * a.place.dtype.startswith(("float", "b", "c"))
    tolerance *= 100 if a.place.op == "cauchy" else 1
    return all(
        x == y
        or (
            None not in (x, y)
            and math.isclose(x or 0, y or 0, rel_tol=tolerance, abs_tol=tolerance / 10)
        )
        for x, y in zip(a.values or (), b.values or (), strict=False)
    )


def _stream(place: Place) -> tuple[Any, ...]:
    return place.rank, place.worker, place.stream


def _user(draw: Draw) -> tuple[Any, ...]:
    return draw.place.run, draw.place.thread, *_stream(draw.place)


def _is_a_loaders(place: Place, device_threads: set[str]) -> bool:
    is_background = place.thread not in ("MainThread", "backward", *device_threads)
    return place.worker is not None or (is_background and place.stream == "cpu")
