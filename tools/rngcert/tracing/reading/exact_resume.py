"""Whether an interrupted run and its resumed parts drew what an unbroken run did."""

import dataclasses
from collections.abc import Hashable, Iterator, Sequence

from rngcert.tracing.reading import diff, divergences, recomputation, resumes, wording
from rngcert.tracing.reading.model import Cause, Draw, Finding, Trace
from rngcert.tracing.reading.resumes import Checkpoint

#: These say only that a generator was somewhere else.
_OF_STATES = (
    *(divergences.SEED, divergences.STATE, divergences.FOLLOWS, divergences.REORDERED),
    *(divergences.MISSING, divergences.EXTRA, divergences.LOADERS_SEED),
)


def findings(unbroken: Trace, parts: Sequence[Trace]) -> list[Finding]:
    """One for each generator and rank that went wrong, or for each other cause."""
    found: dict[str, Finding] = {}
    expected = recomputation.check(unbroken).draws
    ranks = {place.rank for trace in (unbroken, *parts) for place in trace.places}
    #: The step of the unbroken run at which the part starts.
    steps = dict.fromkeys(ranks, 0)
    for index, part in enumerate(parts):
        draws = [expected, recomputation.check(part).draws]
        if index:
            saved = {rank: resumes.find(parts[index - 1], part, rank) for rank in ranks}
            steps = {rank: steps[rank] + saved[rank].step for rank in ranks}
            starts = {x: _in_the_unbroken_run(saved[x], unbroken, part, x, steps[x]) for x in ranks}
            before, after = _divided(expected, saved, starts)
            own = list(_after_its_set_up(part, draws[1], before, starts))
            first = [x for x in part.draws if part.step(x) == 0]
            between = [x for x in after if unbroken.step(x) == steps[x.place.rank]]
            lone = _lone_evaluations(first, between) | _lone_evaluations(between, first)
            lone = {x for x in lone if part.steps[x.place.rank]}  # Or there is no next step.
            draws = [[draw for draw in side if draw not in lone] for side in (after, own)]
        loaded = {rank: {x.generator for x in resumes.loads(part, rank)} for rank in ranks}
        # A part that is resumed stops short of the unbroken run, however it ends.
        is_last = part is parts[-1]
        traces = unbroken, part if is_last else dataclasses.replace(part, bad_endings=["stopped"])
        as_many = all(steps[x] + len(part.steps[x]) == len(unbroken.steps[x]) for x in ranks)
        for each in diff.differences(traces, draws, as_many or not is_last):
            pair, cause = each.pair, each.cause
            draw = pair.b or pair.a
            if draw is None or (cause is divergences.ENDED_EARLY and not is_last):
                continue
            is_a_states = cause in _OF_STATES or draw.place.is_by_snapshots
            went_wrong = (
                index and is_a_states and cause not in (*diff.NOTES, divergences.ENDED_EARLY)
            )
            named = _not_restored(draw, loaded[draw.place.rank]) if went_wrong else cause
            if named.title not in found:
                shown = diff.finding(pair, divergences.STATE if went_wrong else cause, traces)
                found[named.title] = dataclasses.replace(shown, cause=named)
            found[named.title].count += each.count
    return sorted(found.values(), key=lambda finding: finding.is_note)


def _divided(
    expected: list[Draw], saved: dict[int, Checkpoint], starts: dict[int, Checkpoint]
) -> tuple[dict[Hashable, Draw], list[Draw]]:
    """The unbroken run's draws before the checkpoint, and after it.

    Between two steps, only the run that saved the checkpoint tells which came first.
    """
    just_before = {
        _identity(draw)
        for rank, checkpoint in saved.items()
        for draw in checkpoint.saver.draws[: checkpoint.number]
        if draw.place.rank == rank and checkpoint.saver.step(draw) == checkpoint.step
    }
    before, after = {}, []
    for draw in expected:
        start = starts[draw.place.rank]
        was_saved = _identity(draw) in just_before and start.saver.step(draw) == start.step
        if start.precedes(draw) and not was_saved:
            after.append(draw)
        else:
            before[_identity(draw)] = draw
    return before, after


def _lone_evaluations(draws: list[Draw], others: list[Draw]) -> set[Draw]:
    """Between the checkpoint and the next step, only one of the runs may evaluate.

    If that moves a generator which it uses again, the later draws show it.
    """
    shared = {(x.place.rank, x.place.code) for x in others}
    own = (x for x in draws if x.place.no_grad and not x.is_default)
    return {x for x in own if (x.place.rank, x.place.code) not in shared}


def _identity(draw: Draw) -> Hashable:
    return draw.place.rank, draw.state_before, draw.end


def _in_the_unbroken_run(
    saved: Checkpoint, unbroken: Trace, part: Trace, rank: int, step: int
) -> Checkpoint:
    own = resumes.find(unbroken, part, rank)
    if own.is_loaded:
        return dataclasses.replace(own, step=step)
    if step:
        return Checkpoint(unbroken, 0, step, False)
    done = sum(x.place.rank == rank for x in saved.saver.draws[: saved.number])
    numbers = [x.number for x in unbroken.draws if x.place.rank == rank][done:]
    return Checkpoint(unbroken, numbers[0] if numbers else len(unbroken.draws), 0, False)


def _after_its_set_up(
    part: Trace, draws: list[Draw], before: dict[Hashable, Draw], starts: dict[int, Checkpoint]
) -> Iterator[Draw]:
    """Leaves out what a resumed run draws to get back to where its checkpoint was saved."""
    loaded = {
        rank: max((x.number for x in resumes.loads(part, rank)), default=0) for rank in starts
    }
    for draw in draws:
        place = draw.place
        earlier = before.get(_identity(draw))
        if place.is_a_loaders:
            is_a_seed = place.is_a_loaders_seed and draw.number < loaded[place.rank]
            is_set_up = is_a_seed or bool(
                earlier
                and earlier.part_of == draw.part_of
                and starts[place.rank].is_in_the_unfinished_epoch(earlier, draw, part)
            )
        else:
            is_early = part.step(draw) == 0 and not (place.module or place.is_a_mask)
            is_repeated = earlier and is_early and starts[place.rank].saver.step(earlier) == 0
            is_set_up = place.makes_weights or draw.number < loaded[place.rank] or bool(is_repeated)
        if not is_set_up:
            yield draw


def _not_restored(draw: Draw, loaded: set[str]) -> Cause:
    place = draw.place
    if place.worker is not None:
        name = f"a generator in a loader's worker, {wording.name(draw)},"
    elif place.is_a_samplers and not draw.is_default:
        name = "a sampler's generator"
    elif draw.generator == place.device:
        name = f"the default generator for {place.device}"
    else:
        name = wording.name(draw)
    title = f"{name} went wrong on rank {place.rank}"
    if place.worker is not None or (place.batch and place.thread != "MainThread"):
        return Cause(
            title,
            "A loader fetches ahead of the steps, so no checkpoint has the state that it needs.",
            "Seed a generator for each sample, from the epoch and the sample's index.",
        )
    is_loaded = draw.generator in loaded
    return Cause(
        title,
        "The resumed run loaded a state, but its draws do not go on from the checkpoint."
        if is_loaded
        else "The resumed run did not restore it, or the generator that it is seeded from.",
        "Save each rank's state of this generator with the checkpoint. Restore it just before the "
        "first step, after the last seeding and after anything else that draws from it.",
    )
