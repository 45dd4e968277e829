"""Three-way merges of trees, made in a scratch repository without a work tree."""

from collections.abc import Sequence
from typing import NamedTuple

from rngcert.patches.git import NO_AUTHOR, Entry, Git, can_merge
from rngcert.patches.text import decode, encode


class Merge(NamedTuple):
    tree: str  # It has conflict markers unless the merge is clean.
    clean: bool
    conflicts: Sequence[str] = ()


def pick(git: Git, tree: str, commit: str) -> Merge:
    """What cherry-picking `commit` onto `tree` gives."""
    return _merge(git, f"{commit}^", tree, git.tree(commit))


def clashes(git: Git, commit: str, start: str, tip: str) -> Sequence[str]:
    """The files of `commit` that conflict with all the changes from `start` to `tip` at once."""
    return _merge(git, start, git.tree(commit), git.tree(tip)).conflicts


def blend(git: Git, own: Sequence[str], other: Sequence[str], paths: Sequence[str]) -> list[str]:
    """The commits of `own`, each with `paths` as its counterpart in `other` has them."""
    author = git.using(**NO_AUTHOR)
    commits: list[str] = []
    for ours, theirs in zip(own, other, strict=True):
        files = git.files(theirs)
        entries = ((files.get(path) or Entry("0", "0" * len(ours)), path) for path in paths)
        updates = "".join(f"{mode} {id}\t{path}\0" for (mode, id), path in entries)
        git("read-tree", ours)
        git("update-index", "-z", "--index-info", stdin=encode(updates))
        parent = ["-p", commits[-1]] if commits else []
        commits.append(author("commit-tree", git("write-tree"), *parent, "-m", "blend"))
    return commits


def holds(git: Git, commit: str, start: str, tip: str) -> bool:
    """Whether the files of `commit` have all the changes from `start` to `tip`, by any history."""
    if set(git.differing(start, tip)).isdisjoint(git.differing(commit, tip)):
        return True
    # Files that were changed further, or that lie on another commit, take a merge to tell.
    if commit == start or not can_merge():
        return False
    tree = git.tree(commit)
    return _merge(git, start, tree, git.tree(tip)) == Merge(tree, clean=True)


def _merge(git: Git, base: str, *trees: str) -> Merge:
    # merge-tree finds the merge base itself, so hang both trees from the one that it should find.
    author = git.using(**NO_AUTHOR)
    sides = (author("commit-tree", tree, "-p", base, "-m", "side") for tree in trees)
    result = git.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
    if result.returncode not in (0, 1) or not result.stdout:
        raise git.failure("merge-tree", result)
    merged, *conflicts = filter(None, decode(result.stdout).split("\0"))
    return Merge(merged, result.returncode == 0, tuple(conflicts))
