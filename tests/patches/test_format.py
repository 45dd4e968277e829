"""`format`: ordinary patch files."""

import pytest


@pytest.mark.parametrize("start", ["v1", "mid"])
def test_git_am_gives_what_apply_gives(repo, patches, tmp_path, start):
    for setting in (
        "diff.noprefix=true",
        "diff.context=0",
        "format.coverLetter=true",
        "format.signOff=true",
        "format.suffix=.txt",
        "format.useAutoBase=true",
    ):
        repo.git("config", *setting.split("="))
    repo.git("checkout", "--detach", start)
    before = repo.state()
    patches("format", "-o", tmp_path / "mail").expect(0, "0003-Drop-the-old-engine.patch")
    assert repo.state() == before
    repo.git("am", *sorted((tmp_path / "mail").iterdir()))
    mailed = repo.history(f"{start}..HEAD")
    patches("apply").expect(0, "already applied")
    patches("apply", "--onto", start).expect(0)
    assert repo.history(f"{start}..HEAD") == mailed


def test_the_files_are_the_same_before_and_after_apply(repo, patches, snapshot, tmp_path):
    patches("format").expect(0)
    patches("apply").expect(0)
    patches("format").expect(0)
    patches("format", "-o", tmp_path / "mail").expect(0)
    assert snapshot(tmp_path / "mail") == snapshot(repo.path / "rngcert-patches") != {}


def test_other_patches_in_the_folder_are_not_mixed_in(repo, refused):
    repo.write({"rngcert-patches/0001-Mine.patch": "mine\n"})
    refused("format", saying="0001-Mine.patch")
