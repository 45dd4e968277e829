"""Puts a plan on a branch. This is the only module that changes the checkout."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from rngcert.errors import DOES_NOT_HOLD, CommandError
from rngcert.patches import checkout
from rngcert.patches.atomic import uninterrupted
from rngcert.patches.carry import Plan
from rngcert.patches.git import Commit, Git
from rngcert.patches.merge import holds
from rngcert.patches.text import decode, encode, indented

_STOP_FILE = "rngcert-apply.json"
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
    with uninterrupted():
        git.internal_path(_STOP_FILE).unlink(missing_ok=True)
        _switch(git, branch, tip)
        if remaining:
            record = {"format": _STOP_FORMAT, **asdict(origin)}
            git.internal_path(_STOP_FILE).write_text(json.dumps(record))
            _cherry_pick(git, *remaining)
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
    with uninterrupted():
        if git.find_commit("CHERRY_PICK_HEAD") and checkout.uncommitted(git):
            # `cherry-pick --continue` would drop the lines of the message that start with `#`.
            git("commit", "--quiet", "--cleanup=verbatim", "--reuse-message=CHERRY_PICK_HEAD")
        _cherry_pick(git, *_next_step(git))
    return origin.branch


def abort(git: Git) -> str:
    """Undoes an `apply` that stopped on a conflict. Returns what is checked out again."""
    origin = _stopped(git)
    with uninterrupted():
        git("cherry-pick", "--abort")
        if origin.head == origin.branch:
            git("checkout", "--quiet", "-B", origin.branch, str(origin.replaced), "--")
        else:
            git("checkout", "--quiet", origin.head, "--")
            if origin.replaced:
                git("branch", "--force", origin.branch, origin.replaced)
            else:
                git("branch", "--delete", "--force", origin.branch)
        git.internal_path(_STOP_FILE).unlink()
    return origin.head


def _switch(git: Git, branch: str, tip: str) -> None:
    try:
        git("checkout", "--quiet", "--no-overwrite-ignore", "-B", branch, tip, "--")
    except CommandError:
        # git moves the branch last, and that can fail. The tree was clean, so nothing is lost.
        if checkout.uncommitted(git):
            git("reset", "--quiet", "--hard")
        raise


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


def _cherry_pick(git: Git, *args: str) -> None:
    """Runs a cherry-pick to its end or its next conflict, skipping patches that add nothing."""
    while args:
        result = git.attempt("cherry-pick", *args)
        if result.returncode == 0:
            break
        if _unmerged(git):
            raise _conflict(git)
        if b"--allow-empty" not in result.stderr:  # git's advice on a pick that came out empty.
            raise git.failure("cherry-pick", result)
        args = ("--skip",)
    git.internal_path(_STOP_FILE).unlink()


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
    file = git.internal_path(_STOP_FILE)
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
