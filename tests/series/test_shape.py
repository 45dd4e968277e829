"""The shape that the series promises a reviewer."""

import re
from collections import Counter
from pathlib import Path

import pytest

from rngcert.patches import series
from rngcert.patches.patchfile import PlainFile

SERIES = Path(__file__).parents[2] / "patches"
RNG = SERIES / "files/torch_xla/csrc/rng"
BASES = pytest.mark.parametrize("base", series.select(SERIES), ids=lambda base: base.name)
PARTS = ["generator", "lowering", "operators", "graphs", "defaults", "rows", "offset", "cuda"]
MAY_INCLUDE = {
    "backend.h": {"spec"},
    "spec": set(),
    "lowering": {"spec"},
    "state": {"spec", "backend.h"},
    "operators": {"spec", "state", "backend.h"},
    "python": {"spec", "state", "operators", "backend.h"},
}


def test_the_shared_code_includes_only_what_its_readme_allows():
    seen = set()
    for file in (file for file in RNG.rglob("*") if file.suffix in (".h", ".cpp")):
        layer = file.relative_to(RNG).parts[0]
        seen.add(layer)
        for header in re.findall(r'#include ["<]((?:torch_)?xla/.*)[">]', file.read_text()):
            if header.startswith("xla/"):
                assert layer == "lowering", (file, header)
            else:
                other = header.removeprefix("torch_xla/csrc/rng/").split("/")[0]
                assert other in {layer, *MAY_INCLUDE[layer]}, (file, header)
    assert seen == set(MAY_INCLUDE)


@BASES
def test_each_part_has_a_cover_letter(base):
    assert list(base.parts) == PARTS
    for part in base.parts:
        headings = re.findall(r"^## (.*)", base.cover_letter(part), re.MULTILINE)
        assert headings == ["Why", "What changes for users", "Cost on a TPU", "How it was tested"]


@BASES
def test_each_patch_cites_the_issue_and_changes_tests(base):
    for patch in base.patches.values():
        assert "#9159" in patch.message, patch.subject
        assert any(change.path.startswith("test/") for change in patch.changes), patch.subject


@BASES
def test_the_first_part_is_small(base):
    # Its edits overlap, so the lines that are left in the end are counted.
    lines = {}
    for patch in base.through("generator").patches.values():
        for change in patch.changes:
            if isinstance(change, PlainFile):
                lines[change.path] = [True] * base.plain_content(change.path).count(b"\n")
                continue
            added = lines.setdefault(change.path, [False] * 10_000)
            for hunk in reversed(change.hunks):
                added[hunk.start : hunk.stop] = [True] * len(hunk.lines)
    code = (sum(added) for path, added in lines.items() if not path.startswith(("test/", "docs/")))
    assert 0 < sum(code) <= 700


def added_lines(base, change):
    if isinstance(change, PlainFile):
        return base.plain_content(change.path).count(b"\n")
    return sum(len(hunk.lines) for hunk in change.hunks)


@BASES
def test_no_commit_is_large(base):
    for patch in base.patches.values():
        code = [c for c in patch.changes if not c.path.startswith(("test/", "docs/"))]
        assert sum(added_lines(base, change) for change in code) <= 900, patch.subject


@BASES
def test_a_file_that_the_series_keeps_belongs_to_one_patch(base):
    changes = [change for patch in base.patches.values() for change in patch.changes]
    edits = [change for change in changes if not isinstance(change, PlainFile)]
    created = {edit.path for edit in edits if edit.before is None}
    assert created <= {edit.path for edit in edits if edit.after is None}
    counts = Counter(change.path for change in changes)
    assert {counts[path] for path in base.plain_paths} == {1}


def test_the_stored_patches_are_short():
    assert 0 < sum(file.read_text().count("\n") for file in SERIES.rglob("*.rngpatch")) <= 4000


@BASES
def test_each_patch_to_torch_is_alone_and_says_what_would_make_it_needless(base):
    for patch in base.patches.values():
        modules = [c for c in patch.changes if re.search(r"/torch_patches/[a-z]", c.path)]
        assert len(modules) == patch.subject.startswith("Patch torch: "), patch.subject
        assert not modules or "needless once" in " ".join(patch.message.split())
