"""The series on refs that are not its base."""

import pytest


def test_a_merge_gives_what_cherry_picking_gives(repo, patches):
    repo.git("checkout", "mid")
    repo.git("cherry-pick", "v1..work")
    expected = repo.history("mid..HEAD")
    left = repo.git("rev-parse", "HEAD")
    patches("apply", "--onto", "mid").expect(0, "from base v1, merged onto", left[:10])
    assert repo.history("mid..HEAD") == expected


def test_a_fork_keeps_its_commits_and_its_rename_is_followed(repo, patches):
    repo.git("mv", "engine.cpp", "motor.cpp")
    repo.edit("motor.cpp", "int step_0(", "// The fork's line.\nint step_0(")
    fork = repo.commit("Rename the engine", author="Fork <fork@example.com>")
    patches("apply").expect(0)
    assert repo.git("rev-parse", "HEAD~3") == fork
    assert repo.read("motor.cpp") == f"// The fork's line.\n{repo.git('show', 'work:engine.cpp')}\n"


def test_a_patch_that_upstream_has_taken_is_left_out(repo, patches):
    repo.git("checkout", "work~2", "--", ".")
    start = repo.upstream_commit("Take the counter")
    patches("apply").expect(0, "2 patches", 'left out "Add a counter"')
    assert repo.history(f"{start}..HEAD") == repo.history("work~2..work")
    patches("apply").expect(0, "already applied")


@pytest.mark.parametrize("action", ["apply", "check", "format"])
def test_a_conflict_is_named_and_changes_nothing(repo, refused, action):
    repo.git("checkout", "main")
    refused(action, saying='"Draw from the counter" conflicts in engine.cpp', status=1)


@pytest.mark.usefixtures("second_base")
def test_the_nearest_base_is_tried_first_and_then_the_other(repo, patches):
    def check(start, *options):
        return patches("check", "--onto", start, *options)

    assert check("fork-point").text.startswith("Would apply 3 patches from base v1, merged")
    assert "tried first" not in check("fork-point").text
    assert check("main").text == "Would apply 3 patches from base main.\n"
    repo.git("checkout", "--detach", "main")
    repo.edit("engine.cpp", "leap(state, 30)", "advance(state, 30)")
    repo.write({"VERSION": "0.1\n"})
    reverted = repo.upstream_commit("Do not leap")
    repo.git("checkout", "v1", "--", "VERSION")
    repo.upstream_commit("Look like the release")
    assert "tried first" not in check("HEAD").expect(0, "from base v1").text
    # One line from each base in engine.cpp, and nearer to main in the rest.
    repo.git("checkout", "--detach", reverted)
    repo.write({"VERSION": "0\n"})
    repo.upstream_commit("Look like main")
    check("HEAD").expect(0, "from base v1", "tried first, base main")
    check("HEAD", "--name", "main").expect(1, "conflicts")


@pytest.mark.usefixtures("second_base")
def test_a_conflict_mentions_a_base_that_the_clone_lacks(repo, patches, tmp_path):
    clone = repo.clone(tmp_path / "clone", "--single-branch", "--branch=release")
    clone.edit("engine.cpp", "advance(state, 30)", "hop(state, 30)")
    clone.upstream_commit("Hop")
    patches("check", checkout=clone).expect(1, "may merge", repo.git("rev-parse", "main"))


def test_stop_resolve_continue_and_export_a_new_base(repo, patches, refused, resolve, tmp_path):
    repo.git("checkout", "main")
    patches("apply", "--stop-on-conflict").expect(1, "engine.cpp", "--continue")
    assert repo.git("status", "--porcelain") == "UU engine.cpp"
    refused("apply", saying="cherry-pick is in progress")
    refused("export", saying="cherry-pick is in progress")
    refused("apply", "--continue", saying="conflicts in", status=1)
    resolve()
    patches("apply", "--continue").expect(0)
    messages = ["log", "--format=%an %ai %B"]
    assert repo.git(*messages, "main..HEAD") == repo.git(*messages, "v1..work")

    refused("export", saying="--name")
    patches("export", "--name", "main").expect(0)
    clone = repo.clone(tmp_path / "clone", "--single-branch", "--branch=main")
    patches("apply", checkout=clone).expect(0, "from base main.")
    assert clone.history("main..HEAD") == repo.history("main..HEAD")


def test_continue_refuses_a_half_made_resolution(repo, patches, refused, resolve):
    patches("apply", "--onto", "main", "--stop-on-conflict").expect(1)
    repo.git("add", "engine.cpp")
    refused("apply", "--continue", saying="leftover conflict marker", status=1)
    repo.git("checkout", "--merge", "engine.cpp")
    resolve()
    repo.write({"VERSION": "unstaged\n"})
    refused("apply", "--continue", saying="VERSION")


def test_git_can_continue_too(repo, patches, refused, resolve):
    patches("apply", "--onto", "main", "--stop-on-conflict").expect(1)
    resolve()
    repo.git("-c", "core.editor=true", "cherry-pick", "--continue")
    refused("apply", "--abort", saying="is stopped on a conflict")
    patches("export", "--name", "main").expect(0, "commits/drop-the-old-engine.rngpatch")


def test_a_resolution_that_drops_the_patch_skips_it(repo, patches):
    patches("apply", "--onto", "main", "--stop-on-conflict").expect(1)
    repo.git("checkout", "HEAD", "--", "engine.cpp")
    patches("apply", "--continue").expect(0)
    assert repo.git("log", "--format=%s", "main..") == "Drop the old engine\nAdd a counter"


def test_continue_skips_a_later_patch_that_upstream_has_taken(repo, patches, resolve):
    repo.git("checkout", "main")
    repo.git("cherry-pick", "--no-commit", "work")
    repo.upstream_commit("Take the last patch")
    patches("apply", "--stop-on-conflict").expect(1)
    resolve()
    patches("apply", "--continue").expect(0)
    assert repo.git("log", "--format=%s", "main..") == "Draw from the counter\nAdd a counter"


@pytest.mark.parametrize(
    ("head", "options"),
    [
        (["main"], []),
        (["--detach", "main"], []),
        (["main"], ["--branch", "main"]),
        (["release"], ["--onto", "main", "--branch", "work", "--force"]),
    ],
)
def test_abort_puts_everything_back_even_from_a_second_conflict(
    repo, patches, resolve, head, options
):
    repo.git("checkout", "main")
    repo.upstream_commit("Keep the old engine", {"old.cpp": "long old_engine;\n"})
    repo.git("checkout", *head)
    before = repo.state()
    patches("apply", "--stop-on-conflict", *options).expect(1)
    resolve()
    patches("apply", "--continue").expect(1, '"Drop the old engine"', "old.cpp")
    patches("apply", "--abort").expect(0)
    assert repo.state() == before
