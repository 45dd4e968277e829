"""Puts a plan on a branch. This is the only module that changes a clone."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from rngcert.errors import DOES_NOT_HOLD, CommandError
from rngcert.patches import checkout
from rngcert.patches.carry import Plan
from rngcert.patches.git import Commit, Git
from rngcert.patches.merge import holds, pick
from rngcert.patches.text import decode, encode, indented
from rngcert.patches.transaction import (
    STOP_FILE,
    change,
    errors,
    require_unlocked,
    staged,
    transaction,
)

_STOP_FORMAT = 1


@dataclass(frozen=True)
class _Origin:
    """What `abort` needs to put the checkout back. On disk while a conflict is open."""

    head: str  # A branch's name, or a commit id if HEAD was detached.
    branch: str
    replaced: str | None  # Where `branch` pointed, if it existed.


def default_branch(plan: Plan, through: str | None) -> str:
    start = plan.base.name if plan.start == plan.base.commit else plan.start[:10]
    return f"rngcert/{start}" + (f"-{through}" if through else "")


def begins_with_plan(scratch: Git, commits: Sequence[Commit], plan: Plan) -> bool:
    """Whether `commits` start with the trees and messages that the plan would commit."""
    if plan.conflict or not commits or commits[0].parents[:1] != [plan.start]:
        return False
    wanted = [(commit.tree, commit.message) for commit in scratch.log(plan.span)]
    return [(commit.tree, commit.message) for commit in commits[: len(wanted)]] == wanted


def _serves(scratch: Git, commits: Sequence[Commit], plan: Plan) -> bool:
    """Whether a branch has the plan's commits, has not undone them, and has no later part."""
    if not begins_with_plan(scratch, commits, plan):
        return False
    later = commits[len(scratch.log(plan.span)) :]
    marks = {(patch.author, patch.date) for patch in plan.base.patches.values()}
    return holds(scratch, commits[-1].id, plan.start, plan.tip) and not any(
        (commit.author, commit.date) in marks for commit in later
    )


def apply(git: Git, scratch: Git, plan: Plan, branch: str, force: bool) -> str | None:
    """Checks out the plan as `branch`, and returns the commit that this displaced from it, if any.

    The checkout must be settled. A plan with a conflict leaves git in the middle of a cherry-pick,
    and raises.
    """
    _require_usable(git, branch)
    existing = git.find_commit(f"refs/heads/{branch}")
    tip, displaced = plan.tip, None
    if existing and existing != plan.start:
        commits = git.log(f"{plan.start}..{existing}")
        if not force and not _serves(scratch, commits, plan):
            raise CommandError(
                f"the branch {branch} exists and holds something else. Name another with "
                "--branch, or replace it with --force."
            )
        tip, displaced = (plan.tip, existing) if force else (existing, None)
    origin = _Origin(checkout.current_branch(git) or git.commit("HEAD"), branch, existing)
    remaining = plan.conflict.remaining if plan.conflict else []
    if remaining:
        _require_room(git, plan)

    wanted = "\n".join([plan.tip, *remaining, f"^{plan.start}", f"^{plan.base.commit}", ""])
    pack = scratch.output("pack-objects", "--quiet", "--revs", "--stdout", stdin=encode(wanted))
    git("unpack-objects", "-q", stdin=pack)
    paths = {*git.differing("HEAD", tip), *_reach(scratch, scratch.tree(tip), remaining)}
    stop = None
    with transaction(git, branch, paths):
        git.internal_path(STOP_FILE).unlink(missing_ok=True)
        change(git, "checkout", "--quiet", "--no-overwrite-ignore", "-B", branch, tip, "--")
        if (checkout.current_branch(git), git.commit("HEAD")) != (branch, tip):
            raise CommandError(f"git did not check out the branch {branch}.")
        if remaining:
            record = {"format": _STOP_FORMAT, **asdict(origin)}
            git.internal_path(STOP_FILE).write_text(json.dumps(record))
            stop = _cherry_pick(git, *remaining)
    if stop:
        raise stop
    return displaced


def resume(git: Git) -> str:
    """Commits the resolved patch and applies the rest. Returns the branch."""
    origin = _stopped(git)
    if _unmerged(git):
        raise _conflict(git)
    if unstaged := git.records("diff", "-z", "--name-only"):
        raise CommandError(f"`git add` these changes, or undo them:{indented(*unstaged)}")
    complaints = decode(git.attempt("diff", "--cached", "--check").stdout).splitlines()
    if markers := [line for line in complaints if line.endswith("leftover conflict marker")]:
        raise CommandError(f"the conflict is not resolved:{indented(*markers)}", DOES_NOT_HOLD)
    require_unlocked(git)
    tree = git("write-tree")
    # The first in git's list is the pick that has stopped.
    later = re.findall(r"^p\w* (\w+)", _sequencer(git, "todo"), re.MULTILINE)[1:]
    with git.scratch() as scratch:
        paths = _reach(scratch, tree, later)
    with transaction(git, origin.branch, paths):
        if git.find_commit("CHERRY_PICK_HEAD") and checkout.uncommitted(git):
            # `cherry-pick --continue` would drop the lines of the message that start with `#`.
            message = ("--cleanup=verbatim", "--reuse-message=CHERRY_PICK_HEAD")
            change(git, "commit", "--quiet", *message)
        stop = _cherry_pick(git, *_next_step(git))
    if stop:
        raise stop
    return origin.branch


def abort(git: Git) -> str:
    """Undoes an `apply` that stopped on a conflict. Returns what is checked out again."""
    origin = _stopped(git)
    # git goes back to where the picks began, and from there to where `apply` did.
    began = _sequencer(git, "head").strip() or "HEAD"
    target = git.commit(str(origin.replaced) if origin.head == origin.branch else origin.head)
    paths = {*staged(git), *git.differing("HEAD", began), *git.differing(began, target)}
    with transaction(git, origin.branch, paths):
        change(git, "cherry-pick", "--abort")
        if origin.head == origin.branch:
            change(git, "checkout", "--quiet", "-B", origin.branch, target, "--")
        else:
            change(git, "checkout", "--quiet", origin.head, "--")
            if origin.replaced:
                change(git, "branch", "--force", origin.branch, origin.replaced)
            else:
                change(git, "branch", "--delete", "--force", origin.branch)
        git.internal_path(STOP_FILE).unlink()
    return origin.head


def _sequencer(git: Git, name: str) -> str:
    """One of git's notes on a cherry-pick. It keeps none for the pick of a single commit."""
    file = git.internal_path(f"sequencer/{name}")
    return decode(file.read_bytes()) if file.exists() else ""


def _reach(scratch: Git, tree: str, commits: Sequence[str]) -> set[str]:
    """The files that picking `commits` onto `tree` writes, up to its first conflict."""
    paths: set[str] = set()
    for commit in commits:
        merged = pick(scratch, tree, commit)
        paths.update(scratch.differing(tree, merged.tree), merged.conflicts)
        if not merged.clean:
            break
        tree = merged.tree
    return paths


def _require_usable(git: Git, branch: str) -> None:
    if git.ask("check-ref-format", "--branch", branch) != branch:
        raise CommandError(f"{branch!r} is not a valid branch name.")
    # git would find these clashes only after it had changed the work tree, or not at all.
    listing = git("for-each-ref", "--format=%(refname:strip=2) %(worktreepath)", "refs/heads")
    for line in listing.splitlines():
        other, _, worktree = line.partition(" ")
        if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
            problem = f"git cannot have a branch {branch} beside the branch {other}"
        elif other == branch and worktree and checkout.current_branch(git) != branch:
            problem = f"the branch {branch} is checked out in {worktree}"
        else:
            continue
        raise CommandError(f"{problem}. Name another with --branch.")


def _require_room(git: Git, plan: Plan) -> None:
    """A cherry-pick would overwrite an ignored file, and stop halfway at an untracked one."""
    tracked = git.files("HEAD")
    paths = sorted(plan.base.paths.difference(tracked))
    if in_the_way := [path for path in paths if (git.root / path).is_file()]:
        raise CommandError(
            f"the series would overwrite untracked files. Move them first:{indented(*in_the_way)}"
        )


def _cherry_pick(git: Git, *args: str) -> CommandError | None:
    """Runs a cherry-pick to its end or its next conflict, skipping patches that add nothing.

    A conflict is returned and not raised, as it is not to be undone.
    """
    while args:
        result = git.attempt("cherry-pick", *args)
        if any(not line.startswith("error: could not apply") for line in errors(result.stderr)):
            raise git.failure("cherry-pick", result)
        if result.returncode == 0:
            break
        if _unmerged(git):
            return _conflict(git)
        if b"--allow-empty" not in result.stderr:  # git's advice on a pick that came out empty.
            raise git.failure("cherry-pick", result)
        args = ("--skip",)
    git.internal_path(STOP_FILE).unlink()
    return None


def _next_step(git: Git) -> list[str]:
    if git.find_commit("CHERRY_PICK_HEAD"):
        return ["--skip"]
    return ["--continue"] if checkout.operation_in_progress(git) else []


def _unmerged(git: Git) -> list[str]:
    return git.records("diff", "-z", "--name-only", "--diff-filter=U")


def _conflict(git: Git) -> CommandError:
    subject = git("log", "-1", "--format=%s", "CHERRY_PICK_HEAD")
    return CommandError(
        f'stopped at "{subject}", which conflicts in:{indented(*_unmerged(git))}\n'
        "Resolve and `git add` these files, then run `rngcert patches apply` with --continue. "
        "To put the checkout back, run it with --abort.",
        DOES_NOT_HOLD,
    )


def _stopped(git: Git) -> _Origin:
    file = git.internal_path(STOP_FILE)
    if file.exists() and checkout.operation_in_progress(git) == "cherry-pick":
        try:
            record = json.loads(file.read_bytes())
            if record.pop("format") != _STOP_FORMAT:
                raise ValueError("another version of rngcert wrote it")
            origin = _Origin(**record)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise CommandError(
                f"cannot use {file} ({error}). Go on with `git cherry-pick --continue` or --abort."
            ) from error
        if origin.branch == checkout.current_branch(git):
            return origin
    raise CommandError(f"no `rngcert patches apply` is stopped on a conflict in {git.root}.")
