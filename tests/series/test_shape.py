"""The shape that the series promises a reviewer."""

import re
from pathlib import Path

import pytest

from rngcert.patches import series
from rngcert.patches.patchfile import PlainFile

SERIES = Path(__file__).parents[2] / "patches"
RNG = SERIES / "files/torch_xla/csrc/rng"
BASES = pytest.mark.parametrize("base", series.select(SERIES), ids=lambda base: base.name)
MAY_INCLUDE = {
    "backend.h": {"layout", "state"},
    "layout": set(),
    "lowering": {"layout"},
    "state": {"layout", "backend.h"},
    "operators": {"layout", "state", "backend.h"},
    "python": {"layout", "state", "operators", "backend.h"},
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
    assert list(base.parts) == ["generator", "offset", "cuda"]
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
