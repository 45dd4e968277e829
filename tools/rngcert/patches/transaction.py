"""Git commands that change a checkout, run so that they succeed in whole or are undone.

git does neither by itself. `git checkout` exits with 0 after failing to write a file, and on a
full disk no git command can undo another, as each must write an index or a ref.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from rngcert.errors import CommandError
from rngcert.patches.atomic import all_or_nothing
from rngcert.patches.git import Git
from rngcert.patches.text import decode, encode, indented

STOP_FILE = "rngcert-apply.json"

# What a checkout, a commit, a cherry-pick and the deletion of a branch write in git's own folder.
_STATE_FILES = (
    "AUTO_MERGE",
    "CHERRY_PICK_HEAD",
    "COMMIT_EDITMSG",
    "HEAD",
    "MERGE_MSG",
    "MERGE_RR",
    "ORIG_HEAD",
    "config",
    "index",
    "logs/HEAD",
    "packed-refs",
    STOP_FILE,
)


@contextmanager
def transaction(git: Git, branch: str, paths: Collection[str]) -> Iterator[None]:
    """The block may change `branch`, HEAD, the index and `paths` in the work tree."""
    require_unlocked(git)
    names = (*_STATE_FILES, f"refs/heads/{branch}", f"logs/refs/heads/{branch}")
    own, common = (
        (git.root / git("rev-parse", option)).resolve()
        for option in ("--git-dir", "--git-common-dir")
    )
    state = [Path(os.path.normpath(git.internal_path(name))) for name in names]
    folders = {own / "sequencer", own / "reftable", common / "reftable"}
    with all_or_nothing([*state, *(git.root / path for path in paths)], own, folders):
        # A file that an earlier failure put back looks changed to a cherry-pick until this is run.
        git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        yield
        _verify(git, paths)


def require_unlocked(git: Git) -> None:
    """Undoing could otherwise take back what another git process has done."""
    if (lock := git.internal_path("index.lock")).exists():
        raise CommandError(
            f"{lock} exists, so another git process may be at work. Wait for it, or delete that "
            "file if there is none. Nothing was changed."
        )


def change(git: Git, *args: str) -> None:
    """Runs a command, and takes any error that it prints for a failure."""
    result = git.attempt(*args)
    if result.returncode or errors(result.stderr):
        raise git.failure(args[0], result)


def errors(stderr: bytes) -> list[str]:
    marks = ("error: ", "fatal: ", "warning: unable to unlink")
    return [line for line in decode(stderr).splitlines() if line.startswith(marks)]


def _verify(git: Git, paths: Collection[str]) -> None:
    """Checks that `paths` on disk are as the index has them, and the index as HEAD has them.

    A new index has no times and sizes to trust, so each file is read. Files that are in conflict
    or outside a sparse checkout have no one content to compare with.
    """
    records = (record.split("\t", 1) for record in git.records("ls-files", "-z", "-t", "--stage"))
    index = {path: entry.split(" ", 1) for entry, path in records}
    entries = (f"{index[p][1]}\t{p}\0" for p in paths if p in index and index[p][0] == "H")
    with git.scratch() as scratch:
        scratch("update-index", "-z", "--index-info", stdin=encode("".join(entries)))
        scratch("update-index", "-q", "--ignore-submodules", "--refresh")
        wrong = set(scratch.records("diff-files", "-z", "--name-only", "--ignore-submodules"))
    wrong.update(p for p in paths if p not in index and (git.root / p).is_file())
    if not any(tag == "M" for tag, _ in index.values()):
        wrong.update(set(staged(git)).intersection(paths))
    if wrong:
        raise CommandError(f"git did not bring these files up to date:{indented(*sorted(wrong))}")


def staged(git: Git) -> list[str]:
    """The files whose entries in the index are not HEAD's."""
    return git.records("diff-index", "--cached", "-z", "--name-only", "HEAD", "--")
