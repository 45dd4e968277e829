"""What the series would do to a folder, judged by its files."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rngcert.errors import DOES_NOT_HOLD, CommandError
from rngcert.patches import apply, carry, checkout, unpacked
from rngcert.patches.git import Git
from rngcert.patches.merge import holds
from rngcert.patches.series import Base
from rngcert.patches.text import indented


@dataclass(frozen=True)
class Survey:
    git: Git | None  # None for unpacked sources.
    scratch: Git
    attempts: carry.Attempts

    def is_applied(self) -> bool:
        """Whether nothing is left to do. Raises if there is more than was asked for."""
        plan = self.attempts.best
        if plan.held > len(plan.base.patches):
            raise CommandError(
                f"the files already have patches from beyond part {list(plan.base.parts)[-1]}. "
                "Start from upstream's instead: in a clone, name its commit with --onto.",
                DOES_NOT_HOLD,
            )
        return plan.tip == plan.start and not plan.conflict


@contextmanager
def survey(
    folder: Path, bases: Sequence[Base], onto: str | None, through: str | None, *, rewind: bool
) -> Iterator[Survey]:
    """With `rewind`, a series in HEAD's history is planned again from where it starts."""
    if unpacked.is_unpacked(folder, bases):
        if onto:
            raise CommandError(f"--onto needs a git clone, and {folder} has no .git.")
        with unpacked.planned(folder, bases, through) as (scratch, plan):
            yield Survey(None, scratch, carry.Attempts([plan], []))
        return
    git = checkout.open_checkout(folder)
    history = [] if onto else checkout.applied_commits(git, bases)
    head = git.commit(onto or "HEAD")
    with git.scratch() as scratch:
        start = history[0].parents[0] if history and rewind else head
        attempts = carry.attempt(scratch, bases, start, through)
        if history and not rewind and attempts.best.conflict:
            # A series that was put together from two bases matches neither as a whole.
            plan = carry.attempt(scratch, bases, history[0].parents[0], through).best
            same = apply.begins_with_plan(scratch, history, plan)
            if not (same and holds(scratch, head, plan.start, plan.tip)):
                raise _another_version(git, plan.start)
            attempts = carry.Attempts([carry.Plan(plan.base, head, head)], [])
        yield Survey(git, scratch, attempts)


def _another_version(git: Git, start: str) -> CommandError:
    again = ["rngcert", "patches", "apply", str(git.root), "--onto", start[:10]]
    return CommandError(
        f"HEAD already holds the series, on {start[:10]}, but not as it is stored. To store the "
        "checkout's version, run `rngcert patches export`. To start again from the stored one, "
        f"add --branch NAME or --force to:{indented(shlex.join(again))}",
        DOES_NOT_HOLD,
    )
