"""A series in parts, and `--through`."""

import pytest

from rngcert.errors import CommandError
from rngcert.patches import series_digest
from rngcert.patches.built import identify

pytestmark = pytest.mark.usefixtures("parts")


@pytest.mark.parametrize(
    ("options", "tip", "branch"),
    [
        (["--through", "count"], "work~2", "rngcert/v1-count"),
        (["--through", "draw"], "work", "rngcert/v1-draw"),
        ([], "work", "rngcert/v1"),
    ],
)
def test_apply_stops_after_the_part(repo, patches, options, tip, branch):
    patches("apply", *options).expect(0, f"on branch {branch}.")
    assert repo.history("v1..") == repo.history(f"v1..{tip}")
    patches("apply", *options).expect(0, "already applied")


def test_the_next_part_goes_on_top(repo, patches):
    patches("apply", "--through", "count").expect(0)
    patches("check").expect(0, "Would apply 2 patches")
    patches("apply").expect(0)
    assert repo.history("v1..") == repo.history("v1..work")


def test_a_part_merges_where_a_later_one_conflicts(patches):
    patches("check", "--onto", "main").expect(1, "conflicts")
    patches("check", "--onto", "main", "--through", "count").expect(0, "Would apply 1 patch ")


def test_more_than_was_asked_for_is_not_a_success(patches, refused):
    patches("apply").expect(0)
    refused("apply", "--through", "count", saying="beyond part count", status=1)
    same_branch = ("--onto", "v1", "--branch", "rngcert/v1", "--through", "count")
    refused("apply", *same_branch, saying="holds something else")


@pytest.mark.parametrize("action", ["apply", "check", "show", "format"])
def test_an_unknown_part_is_refused(refused, action):
    refused(action, "--through", "all", saying="no part named all. It has count, draw")


def test_show_lists_the_parts(patches, series):
    patches("show", checkout=None).expect(0, "part count\n   1. Add a counter\n  part draw\n")
    digest = series_digest(series, "v1", "count")
    assert digest != series_digest(series, "v1")
    assert "Drop" not in patches("show", "--through", "count").expect(0, digest).text


def test_format_writes_a_cover_letter_for_each_part(repo, patches, series, tmp_path):
    (series / "covers").mkdir()
    (series / "covers/draw.md").write_text("# Draw from it\n")
    patches("format", "-o", tmp_path / "all").expect(0)
    letter = (tmp_path / "all/cover-2-draw.md").read_text()
    assert letter.startswith("# Draw from it\n")
    assert "0002-Draw" in letter and "0003-Drop" in letter and "0001" not in letter
    repo.git("am", *sorted((tmp_path / "all").glob("*.patch")))
    assert repo.git("diff", "work") == ""
    patches("format", "--through", "count", "-o", tmp_path / "one").expect(0)
    names = sorted(file.name for file in (tmp_path / "one").iterdir())
    assert names == ["0001-Add-a-counter.patch", "cover-1-count.md"]


def test_export_keeps_the_parts(repo, patches):
    patches("apply").expect(0)
    patches("export", "--check").expect(0, "up to date")
    repo.commit("Say more", {"NOTES": "more\n"})
    patches("export").expect(0)
    patches("show", "--through", "draw", checkout=None).expect(0, "4. Say more")


def test_export_of_one_part_does_not_lose_the_others(patches, refused):
    patches("apply", "--through", "count").expect(0)
    refused("export", saying="ends part draw")
    refused("export", "--part", "draw=HEAD", saying="two parts would end at one commit")
    refused("export", "--part", "draw=v1", saying="none of the commits")


def test_the_same_commits_are_cut_into_other_parts(repo, series, patches, refused):
    repo.git("checkout", "work")
    patches("export", "--base", "v1", "--part", "all=HEAD").expect(0, "parts are count, all.")
    refused("export", "--part", "draw=", saying="none has that name")
    patches("export", "--part", "count=").expect(0, "parts are all.")


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ('name = "draw"', 'name = "count"', "a `name` of its own"),
        ('name = "draw"', 'name = "../draw"', "cannot name a part"),
        ("[[parts]]", "[[pieces]]", "one or more `[[parts]]`"),
    ],
)
def test_a_damaged_list_is_refused(series, refused, old, new, saying):
    file = series / "v1/series.toml"
    file.write_text(file.read_text().replace(old, new))
    refused("check", saying=saying)


def test_a_build_is_identified_by_its_files(repo, series):
    for commit, part in (("work~2", "count"), ("work", "draw")):
        digest = series_digest(series, "v1", part)
        expected = {"base": "v1", "through": part, "digest": digest}
        assert identify(repo.path, commit, series) == expected
    (series / "files/src/counter.h").write_text("struct Other {};\n")
    for commit in ("v1", "work~1", "work"):
        with pytest.raises(CommandError, match="is not the series"):
            identify(repo.path, commit, series)
