"""Works out, in a scratch repository, what the series becomes on top of a given commit."""

from collections.abc import Sequence
from dataclasses import dataclass

from rngcert.errors import DOES_NOT_HOLD, CommandError
from rngcert.patches.git import MERGE_VERSION, Git, require_version
from rngcert.patches.merge import Merge, holds, pick, settle
from rngcert.patches.patchfile import Patch
from rngcert.patches.restore import commit_patch, restore
from rngcert.patches.series import Base
from rngcert.patches.text import indented

UPSTREAM = "https://github.com/pytorch/xla.git"


@dataclass(frozen=True)
class Conflict:
    subject: str
    paths: Sequence[str]
    remaining: Sequence[str]  # This patch and those after it, as commits on the base.


@dataclass(frozen=True)
class Loan:
    """A patch that was taken from another base: whole, or only for `paths`."""

    subject: str
    base: str
    paths: Sequence[str] = ()


@dataclass(frozen=True)
class _Spare:
    base: str
    patch: Patch
    commit: str


@dataclass(frozen=True)
class Plan:
    base: Base
    start: str
    tip: str  # The last commit that could be made.
    skipped: Sequence[str] = ()  # Subjects of the patches whose changes `start` already has.
    conflict: Conflict | None = None
    borrowed: Sequence[Loan] = ()
    # How many patches of the whole series `start` has, which can be more than `base` ends with.
    held: int = 0

    @property
    def span(self) -> str:
        return f"{self.start}..{self.tip}"


@dataclass(frozen=True)
class Attempts:
    """The plans tried, nearest base first, and how to fetch the bases that could not be tried."""

    plans: Sequence[Plan]
    fetch_commands: Sequence[str]

    @property
    def best(self) -> Plan:
        return self.plans[0] if self.plans[-1].conflict else self.plans[-1]

    @property
    def conflicts(self) -> list[str]:
        return [
            f'base {plan.base.name}: "{plan.conflict.subject}" conflicts in '
            + ", ".join(plan.conflict.paths)
            for plan in self.plans
            if plan.conflict
        ]

    def clean(self) -> Plan:
        """The plan that has no conflict."""
        if not self.best.conflict:
            return self.best
        message = (
            f"the series does not merge onto {self.best.start[:10]}:{indented(*self.conflicts)}"
        )
        if self.fetch_commands:
            message += f"\nA base that this clone lacks may merge:{indented(*self.fetch_commands)}"
        raise CommandError(
            f"{message}\nNothing was changed. To resolve the conflicts yourself, run "
            "`rngcert patches apply` with --stop-on-conflict.",
            DOES_NOT_HOLD,
        )


def attempt(scratch: Git, bases: Sequence[Base], start: str, through: str | None) -> Attempts:
    """Tries the bases, nearest first, until one merges.

    A commit between two bases can need some patches as one has them and the rest as the other
    does. So if no base merges, the one that got furthest borrows where it conflicts.
    """
    for base in bases:
        base.length(through)  # Refuses an unknown part.
    present = [base for base in bases if scratch.find_commit(base.commit)]
    fetch_commands = [_fetch_command(scratch, base) for base in bases if base not in present]
    if not present:
        _require_related(scratch, bases, start)
        raise CommandError(
            f"{scratch.root} lacks the commit that the series is stored against. "
            f"Fetch a base, or all of them to let rngcert choose:{indented(*fetch_commands)}"
        )
    paths = {path for base in bases for path in base.paths}
    plans = []
    for base in sorted(present, key=lambda base: _distance(scratch, base.commit, start, paths)):
        plans.append(_carry(scratch, base, start, through))
        if not plans[-1].conflict:
            return Attempts(plans, fetch_commands)
    furthest = min(plans, key=lambda plan: len(plan.conflict.remaining) if plan.conflict else 0)
    whole = next(base for base in present if base.name == furthest.base.name)
    if lenders := [base for base in present if base is not whole]:
        mixed = _carry(scratch, whole, start, through, lenders)
        if not mixed.conflict:
            plans.append(mixed)
    return Attempts(plans, fetch_commands)


def _fetch_command(git: Git, base: Base) -> str:
    depth = ["--depth=1"] if git("rev-parse", "--is-shallow-repository") == "true" else []
    return f"{git.advice('fetch', *depth, UPSTREAM, base.commit)}  # {base.name}"


def _require_related(git: Git, bases: Sequence[Base], start: str) -> None:
    edited = {path for base in bases for path in base.edited_paths}
    if edited and edited.isdisjoint(git.files(start)):
        raise CommandError(
            f"{git.root} is not a checkout of pytorch/xla: it has none of the files that the "
            f"series edits, such as {min(edited)}."
        )


def _distance(git: Git, base: str, start: str, paths: set[str]) -> tuple[int, int]:
    """Lines that differ in the files that the series touches, then files that differ at all.

    Trees are compared, not histories: a release is on a branch of its own, and a shallow clone
    has no history to count.
    """
    differing = git.records("diff-tree", "-r", "-z", "--name-only", base, start)
    touched = [f":(literal){path}" for path in differing if path in paths]
    if not touched:
        return 0, len(differing)
    stats = git.records("diff-tree", "-r", "-z", "--numstat", base, start, "--", *touched)
    counts = (count for record in stats for count in record.split("\t")[:2])
    return sum(int(count) for count in counts if count != "-"), len(differing)


def _carry(
    scratch: Git, whole: Base, start: str, through: str | None, lenders: Sequence[Base] = ()
) -> Plan:
    base = whole.through(through)
    if start == base.commit:
        return Plan(base, start, restore(scratch, base)[-1])
    commits = restore(scratch, whole)
    # Later patches rewrite earlier ones, so patch by patch a squashed series would conflict.
    counts = range(len(commits), 0, -1)
    held = next((n for n in counts if holds(scratch, start, base.commit, commits[n - 1])), 0)
    commits, patches = commits[: len(base.patches)], list(base.patches.values())
    skipped = [patch.subject for patch in patches[:held]]
    if held >= len(commits):
        return Plan(base, start, start, skipped, held=held)
    require_version(MERGE_VERSION, "applying the series to a commit that is not one of its bases")
    spares = [
        _Spare(lender.name, patch, commit)
        for lender in lenders
        for patch, commit in zip(lender.patches.values(), restore(scratch, lender), strict=True)
    ]
    tip, tree = start, scratch.tree(start)
    borrowed = []
    for index, patch in enumerate(patches[held:], held):
        merged = pick(scratch, tree, commits[index])
        if not merged.clean:
            if not (found := _borrow(scratch, patch, tree, merged, spares)):
                conflict = Conflict(patch.subject, merged.conflicts, commits[index:])
                return Plan(base, start, tip, skipped, conflict, held=held)
            patch, merged, loan = found
            borrowed.append(loan)
        if merged.tree == tree:
            skipped.append(patch.subject)
        else:
            tip, tree = commit_patch(scratch, patch, merged.tree, tip), merged.tree
    return Plan(base, start, tip, skipped, borrowed=borrowed, held=held)


def _borrow(
    scratch: Git, patch: Patch, tree: str, failed: Merge, spares: Sequence[_Spare]
) -> tuple[Patch, Merge, Loan] | None:
    """Another base's form of the files in which a patch conflicts, or else of the whole patch."""
    twins = [spare for spare in spares if spare.patch.subject == patch.subject]
    for twin in twins:
        if (merged := settle(scratch, tree, failed, twin.commit)).clean:
            return patch, merged, Loan(patch.subject, twin.base, failed.conflicts)
    for twin in twins:
        if (merged := pick(scratch, tree, twin.commit)).clean:
            return twin.patch, merged, Loan(patch.subject, twin.base)
    return None
