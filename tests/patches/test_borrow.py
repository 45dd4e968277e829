"""The series on a commit between its two bases, where neither merges alone."""

import pytest

FILLER = "".join(f"line {number}\n" for number in range(10))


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


@pytest.mark.parametrize("b_on_old", [f"patched\n{FILLER}", f"old\n{FILLER}", None])
def test_a_patch_takes_the_file_that_conflicts_from_the_other_base(
    repo, patches, between, b_on_old
):
    def write_series(name):
        repo.commit("Patch a", {"a.txt": f"patched {name}\n"})
        b = b_on_old if name == "old" else f"patched anew\n{FILLER}"
        if b is None:
            repo.git("rm", "b.txt")
        repo.commit(
            "Patch both", {"a.txt": f"again {name}\n"} | ({} if b is None else {"b.txt": b})
        )

    patches("apply", *between(write_series)).expect(0, "from base old, for b.txt only")
    assert repo.read("a.txt") == "again new\n"
    assert (repo.read("b.txt") if repo.git("ls-files", "b.txt") else None) == b_on_old


def test_a_file_that_a_fork_edited_is_merged_with_the_whole_patch(repo, patches, between):
    def write_series(name):
        repo.commit("Patch a", {"a.txt": f"patched {name}\n"})
        repo.commit("Patch b", {"b.txt": f"patched {name}\n{FILLER}"})

    series = between(write_series)
    repo.upstream_commit("Add to b", {"b.txt": f"old\n{FILLER}the fork's line\n"})
    patches("apply", *series).expect(0, 'took "Patch b" from base old\n')
    assert repo.read("a.txt") == "patched new\n"
    assert repo.read("b.txt") == f"patched old\n{FILLER}the fork's line\n"


def test_an_edit_of_a_fork_is_never_replaced(repo, between, refused):
    def write_series(name):
        repo.commit("Patch a", {"a.txt": f"patched {name}\n"})
        repo.git("rm", "b.txt")
        repo.commit("Remove b", {"a.txt": f"again {name}\n"})

    series = between(write_series)
    repo.upstream_commit("Add to b", {"b.txt": f"old\n{FILLER}the fork's line\n"})
    refused("apply", *series, saying='"Remove b" conflicts in b.txt', status=1)
