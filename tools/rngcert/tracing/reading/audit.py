"""Finds numbers that were used twice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from rngcert.tracing import UNSEEN
from rngcert.tracing.reading.model import Cause, Draw, Finding, Place, Set, Trace

AGAIN = Cause(
    "one generator used its numbers twice",
    "It was seeded again, or set back, after it had drawn them.",
    "Seed once, and keep the generator. Code that seeds or restores for its own purposes should "
    "use a `torch.Generator` of its own.",
)
TWO_GENERATORS = Cause(
    "two generators have one seed",
    "They are in the same state, so they give the same numbers.",
    "Give each its own seed, or let both places use one generator.",
)
ORDER = Cause(
    "a sampler repeats its order",
    "It made a new generator with a seed that it had used before.",
    "Call `sampler.set_epoch(epoch)` before each epoch, or turn its shuffling off.",
)
RESUMED = Cause(
    "numbers were used again after a resume",
    "The later run did not load this generator's state, or seeded it afterwards.",
    "Save the state with the checkpoint, and set it after the last seeding. For a CUDA run's "
    "checkpoint, see `rngcert.checkpoints`.",
)
RANKS = Cause(
    "two ranks use the same numbers",
    "Their generators have one seed, so their dropout masks or their noise are the same.",
    "Once the model is built, seed each rank with `seed + rank`.",
)
SET_UP = Cause(
    "set-up that draws the same numbers",
    "Weights, a sampler's order or a line that runs once: this is normally on purpose.",
)
REPLAYED = Cause(
    "steps that were made again after a resume",
    "The earlier run went on past its checkpoint, and the later run repeats that part.",
)

_NOTES = (SET_UP, REPLAYED)
_SETTING_UP = ("init", "trunc_normal_", "loader")

Moment = tuple[int, int]


def reuses(traces: Sequence[Trace]) -> list[Finding]:
    """One for each cause and call. The traces of a resumed run come in the order of time."""
    draws = [x for trace in traces for x in trace.without_recomputation() if x.start != x.end]
    judge = _Judge(traces, draws)
    found: dict[Hashable, Finding] = {}
    # From the smallest scope on, so that what ranks share on purpose hides nothing within one.
    scopes: list[Callable[[Place], Hashable]] = [lambda place: (place.run, place.rank)]
    if len(traces) > 1:
        scopes.append(lambda place: place.rank)
    if len({place.rank for trace in traces for place in trace.places}) > 1:
        scopes.append(lambda place: None)
    for scope in scopes:
        repeats = dict(_overlaps(draws, scope))
        for later in (draw for draw in draws if draw in repeats):
            if cause := judge.cause(earlier := repeats[later], later):
                sets = _blamed(cause, earlier, later)
                key = cause, *((x.place.file, x.place.line) for x in sets[-1:])
                if key in found:
                    found[key].count += 1
                else:
                    found[key] = Finding(cause, [earlier, later], sets, is_note=cause in _NOTES)
        draws = [draw for draw in draws if draw not in repeats]
    return sorted(found.values(), key=lambda finding: finding.is_note)


def _overlaps(draws: list[Draw], scope: Callable[[Place], Hashable]) -> Iterator[tuple[Draw, Draw]]:
    """Each draw that repeats numbers, with an earlier one that had them."""
    by_seed: dict[Hashable, list[Any]] = defaultdict(list)
    by_digest: dict[Hashable, dict[str, Draw]] = defaultdict(dict)
    for draw in draws:
        stream = scope(draw.place), draw.place.stream
        if isinstance(draw.start, int):
            by_seed[stream, draw.seed].append(draw)
        else:
            if previous := by_digest[stream].get(draw.start):
                yield draw, previous
            by_digest[stream][draw.start] = draw
    for group in by_seed.values():
        furthest, *rest = sorted(group, key=lambda draw: draw.start)
        for draw in rest:
            if draw.start < furthest.end:
                yield (draw, furthest) if _moment(furthest) < _moment(draw) else (furthest, draw)
            if draw.end > furthest.end:
                furthest = draw


def _moment(event: Draw | Set) -> Moment:
    return event.place.run, event.number


def _blamed(cause: Cause, earlier: Draw, later: Draw) -> list[Set]:
    if cause in _NOTES:
        return []
    if cause in (AGAIN, ORDER):
        return [later.set] if later.set else []
    sets = (later.set,) if cause is RESUMED else (earlier.set, later.set)
    return [each.origin for each in sets if each]


class _Judge:
    def __init__(self, traces: Sequence[Trace], draws: list[Draw]) -> None:
        lines: Counter[Hashable] = Counter()
        places = Counter(draw.place for draw in draws)
        for place, count in places.items():
            lines[_call(place)] += count
        self._once = {place for place in places if lines[_call(place)] == 1}
        self._checkpoints = _checkpoints(traces) if len(traces) > 1 else {}

    def cause(self, earlier: Draw, later: Draw) -> Cause | None:
        a, b = earlier.place, later.place
        set_up = self._is_set_up(a) and self._is_set_up(b)
        if (a.run, a.process, a.rank) == (b.run, b.process, b.rank):
            if set_up and "loader" in (a.via, b.via) and a.code != b.code:
                return SET_UP  # Samplers and trainers start from the program's seed.
            if earlier.generator == later.generator:
                return AGAIN
            if UNSEEN in (a.op, b.op):
                return None  # They share one state, and each saw the other move it.
            return ORDER if a.via == b.via == "loader" else TWO_GENERATORS
        if set_up:
            return SET_UP
        if a.rank != b.rank:
            return RANKS
        if a.run == b.run:
            return TWO_GENERATORS
        loaded = self._checkpoints.get((b.run, b.rank), {})
        if later.is_default and b.worker is None:
            saved_at = loaded.get(later.generator)
        else:
            saved_at = max(loaded.values(), default=None)
        return REPLAYED if saved_at and saved_at < _moment(earlier) else RESUMED

    def _is_set_up(self, place: Place) -> bool:
        is_in_a_step = place.module or place.is_range or place.worker is not None
        is_a_mask = place.op in ("bernoulli", "native_dropout") or "attention" in place.op
        return place.via in _SETTING_UP or (place in self._once and not (is_in_a_step or is_a_mask))


def _call(place: Place) -> Hashable:
    return place.run, place.process, place.rank, place.file, place.line, place.within


def _checkpoints(traces: Sequence[Trace]) -> dict[tuple[int, int], dict[str, Moment]]:
    """For each run, rank and generator that loaded a state: when an earlier run had that state."""
    reached: dict[Hashable, Moment] = {}
    found: dict[tuple[int, int], dict[str, Moment]] = defaultdict(dict)
    for run, trace in enumerate(traces):
        own: dict[Hashable, Moment] = {}
        for draw in trace.draws:
            own.setdefault((draw.place.rank, draw.seed, draw.end), _moment(draw))
        for each in trace.sets:
            state = each.place.rank, each.seed, each.position
            if each.place.op == UNSEEN:  # Stock XLA moves on at each sync.
                own.setdefault(state, (run, each.number - 1))
            elif own.get(state, _moment(each)) >= _moment(each):
                from_elsewhere = (
                    (-1, 0) if isinstance(each.position, int) and each.position else None
                )
                if moment := reached.get(state, from_elsewhere):
                    found[run, each.place.rank].setdefault(each.generator, moment)
        reached = own | reached
    return found
