"""The series on a commit between its two bases, where neither merges alone."""

import pytest

FILLER = "".join(f"line {number}\n" for number in range(10))
FORKED = f"old\n{FILLER}the fork's line\n"


@pytest.fixture
def between(repo, patches, tmp_path):
    """Stores a series for two bases, and checks out a commit with the new a and the old b."""

    def store(write_series):
        old = repo.upstream_commit("Add a and b", {"a.txt": "old\n", "b.txt": f"old\n{FILLER}"})
        middle = repo.upstream_commit("Renew a", {"a.txt": "new\n"})
        new = repo.upstream_commit("Renew b", {"b.txt": f"new\n{FILLER}"})
        series = ("--series", tmp_path / "two bases")
        for name, base in (("old", old), ("new", new)):
            repo.git("checkout", "--detach", base)
            write_series(name)
            patches("export", *series, "--base", base, "--name", name).expect(0)
        repo.git("checkout", "--detach", middle)
        return series

    return store


def patch_both_twice(repo, name, second="Go on"):
    repo.commit("Patch both", {"a.txt": f"patched {name}\n", "b.txt": f"patched {name}\n{FILLER}"})
    repo.commit(second, {"a.txt": f"again {name}\n", "b.txt": f"again {name}\n{FILLER}"})


@pytest.mark.parametrize("second", ["Go on", "Patch both"])
def test_each_file_takes_all_its_changes_from_the_base_that_fits(repo, patches, between, second):
    series = between(lambda name: patch_both_twice(repo, name, second))
    repo.upstream_commit("Add to b", {"b.txt": FORKED})
    patches("apply", *series).expect(0, "took the changes to")
    assert repo.read("a.txt") == "again new\n"
    assert repo.read("b.txt") == f"again old\n{FILLER}the fork's line\n"


@pytest.mark.parametrize("owner", ["old", "new"])
@pytest.mark.parametrize("first", [False, True])
def test_one_base_may_have_a_patch_more(repo, patches, between, owner, first):
    def write_series(name):
        if name == owner and first:
            repo.commit("Add c", {"c.txt": "c\n"})
        patch_both_twice(repo, name)
        if name == owner and not first:
            repo.commit("Add c", {"c.txt": "c\n"})

    patches("apply", *between(write_series)).expect(0, "took the changes to")
    assert repo.read("a.txt") == "again new\n"
    assert repo.read("b.txt") == f"again old\n{FILLER}"


@pytest.mark.parametrize("squashed", [False, True])
def test_a_mixed_series_is_recognised_once_it_is_applied(repo, patches, between, squashed):
    series = between(lambda name: patch_both_twice(repo, name))
    start = repo.git("rev-parse", "HEAD")
    patches("apply", *series).expect(0, "took the changes to")
    if squashed:
        repo.git("reset", "--soft", start)
        repo.upstream_commit("Take the series")
    applied = repo.git("rev-parse", "HEAD")
    patches("apply", *series).expect(0, "already applied")
    assert repo.git("rev-parse", "HEAD") == applied


@pytest.mark.parametrize("forked", [False, True])
def test_a_file_is_removed_unless_a_fork_edited_it(repo, patches, between, refused, forked):
    def write_series(name):
        repo.git("rm", "b.txt")
        repo.commit("Remove b", {"a.txt": f"patched {name}\n"})

    series = between(write_series)
    if forked:
        repo.upstream_commit("Add to b", {"b.txt": FORKED})
        refused("apply", *series, saying="b.txt", status=1)
    else:
        patches("apply", *series).expect(0, "took the changes to")
        assert repo.read("a.txt") == "patched new\n"
        assert not repo.git("ls-files", "b.txt")


def test_no_change_is_dropped_to_make_a_base_merge(repo, between, refused):
    def write_series(name):
        changed = {"old": {"a.txt": "patched\n"}, "new": {"b.txt": f"patched\n{FILLER}"}}
        repo.commit("Patch one file", changed[name])

    refused("apply", *between(write_series), saying='"Patch one file" conflicts in', status=1)


def test_a_file_that_fits_neither_base_takes_each_patch_from_one_that_merges(
    repo, patches, tmp_path
):
    def text(top, end):
        return {"a.txt": f"{top}\n{FILLER}{end}\n"}

    old = repo.upstream_commit("Add a", text("old", "old"))
    middle = repo.upstream_commit("Renew the top", text("new", "old"))
    new = repo.upstream_commit("Renew the end", text("new", "new"))
    series = ("--series", tmp_path / "two bases")
    for name, base in (("old", old), ("new", new)):
        repo.git("checkout", "--detach", base)
        repo.commit("Patch the top", text(f"patched {name}", name))
        repo.commit("Patch the end", text(f"patched {name}", f"patched {name}"))
        patches("export", *series, "--base", base, "--name", name).expect(0)
    repo.git("checkout", "--detach", middle)
    patches("apply", *series).expect(0, 'took "Patch the end" from base old')
    assert repo.read("a.txt") == text("patched new", "patched old")["a.txt"]
