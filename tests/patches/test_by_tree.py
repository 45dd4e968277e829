"""What is applied is judged by the files, whatever the history says."""

import pytest


def test_a_series_in_one_piece_has_no_parts(refused):
    refused("apply", "--through", "generator", saying="stored in one piece")


@pytest.mark.parametrize(("reverted", "count"), [("v1..", "3 patches"), ("HEAD", "1 patch ")])
def test_a_reverted_series_is_applied_again(repo, patches, reverted, count):
    patches("apply").expect(0)
    repo.git("revert", "--no-edit", reverted)
    patches("check").expect(0, f"Would apply {count}")
    patches("apply").expect(0, f"Applied {count}")
    assert repo.git("diff", "work") == ""


def test_a_branch_that_undid_the_series_is_not_reused(repo, patches, refused):
    patches("apply").expect(0)
    repo.git("revert", "--no-edit", "v1..")
    repo.git("checkout", "release")
    refused("apply", saying="holds something else")


@pytest.mark.parametrize("start", ["v1", "mid"])
def test_a_squashed_series_is_already_applied(repo, patches, start):
    # A later patch that rewrites an earlier one is what made this conflict.
    repo.git("checkout", "work")
    repo.edit("engine.cpp", "Counter().next()", "Counter().skip()")
    repo.commit("Skip", {"src/counter.h": "struct Counter { int skip(); };\n"})
    patches("export", "--update-files").expect(0)
    patches("apply", "--onto", start, "--branch", "pull").expect(0)
    repo.git("checkout", "-b", "fork", start)
    repo.git("merge", "--squash", "pull")
    repo.upstream_commit("Take the series")
    repo.edit("engine.cpp", "state, 12)", "state, 1200)")
    repo.upstream_commit("Go on")
    before = repo.state()
    for action in ("check", "apply"):
        patches(action).expect(0, "already applied")
    assert repo.state() == before


@pytest.mark.parametrize("inside_a_repository", [False, True])
def test_unpacked_source(repo, patches, source, snapshot, tmp_path, inside_a_repository):
    if inside_a_repository:
        repo.git("init", tmp_path)
    before = snapshot(source)
    patches("check", checkout=source).expect(0, "Would apply 3 patches from base v1")
    patches("show", "--diff", checkout=source).expect(0, "+struct Counter")
    assert snapshot(source) == before
    patches("apply", checkout=source).expect(0, "Applied 3 patches")
    repo.git("checkout", "work")
    assert snapshot(source) == repo.state()[2]
    assert (source / "check.sh").stat().st_mode & 0o100
    patches("apply", checkout=source).expect(0, "already applied")


@pytest.mark.usefixtures("parts")
def test_unpacked_source_part_by_part(repo, patches, source, snapshot):
    for options, tip in ((["--through", "count"], "work~2"), ([], "work")):
        patches("apply", *options, checkout=source).expect(0, "Applied")
        repo.git("checkout", tip)
        assert snapshot(source) == repo.state()[2]
    patches("apply", "--through", "count", checkout=source).expect(1, "beyond part count")


@pytest.mark.parametrize(
    ("spoil", "options", "status", "saying"),
    [
        (lambda s: (s / "engine.cpp").write_text("edited\n"), [], 1, "engine.cpp"),
        (lambda s: (s / "check.sh").write_text("mine\n"), [], 1, "check.sh"),
        (lambda s: (s / "src").symlink_to(s.parent), [], 2, "symbolic link"),
        (lambda s: None, ["--onto", "v1"], 2, "--onto needs a git clone"),
        (lambda s: None, ["--branch", "b"], 2, "--branch needs a git clone"),
    ],
)
def test_other_source_is_left_alone(patches, source, snapshot, spoil, options, status, saying):
    spoil(source)
    before = snapshot(source)
    patches("apply", *options, checkout=source).expect(status, saying)
    assert snapshot(source) == before
