"""Reading an expectations file, and regenerating it."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from rngcert.errors import CommandError
from rngcert.gating import expectations
from rngcert.reports.model import UNCLAIMED, Case, Result

KNOWN = Path("known.toml")
UPDATE = ("--expect=known.toml", "--update")
TEXT = """\
# About the file.
version = 1
device = "npu"
profile = "core"

# About the first entry.
[[expect]]
outcome = "fail"
reason = "No générateur [[[[[[[[[[ # yet."
[expect.cases]
GEN-01 = [
    "a",
    "b",
]

[[expect]]
outcome = "crash"
reason = "A driver bug."
[expect.cases]
GEN-01 = [
    "c",  # Only on Tuesdays.
]
"""


def load(content):
    KNOWN.write_bytes(content if isinstance(content, bytes) else content.encode())
    return expectations.load(KNOWN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_read_the_same(encoding, newline):
    loaded = load(TEXT.replace("\n", newline).encode(encoding))
    assert loaded == load(TEXT)
    assert loaded.by_case()[Case("GEN-01", "b")].reason == "No générateur [[[[[[[[[[ # yet."


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("version = 1", "version = 3", 2, "reads version 1 to 2"),
        ("version = 1", "version = 2", 1, "`suite` is missing"),
        ("version = 1", "version = true", 2, "reads version 1 to 2"),
        ("version = 1", "", 1, "no `version = 2`"),
        ('"core"', '"all"', 4, "one of core, philox, cuda"),
        ('"crash"', '"pass"', 17, "one of fail, error"),
        ('"crash"', "crash", 17, "not valid TOML"),
        (' "crash"', '\xa0"crash"', 17, r"outcome =\xa0"),
        ('reason = "A d', 'reson = "A d', 18, "unknown key 'reson'"),
        ('reason = "A driver bug."', "", 16, "`reason` is missing"),
        ("A driver bug.", " ", 18, "not empty"),
        ("A driver bug.", "TODO: look", 18, "replace TODO"),
        ('"c",', '"a",', 21, "GEN-01 a is listed twice"),
        ('"b",', '"a",', 13, "GEN-01 a is listed twice"),
        ('"b",\n]', '"b",\n]\nGEN-01 = ["d"]', 16, 'Key "GEN-01" already exists'),
        ('[expect.cases]\nGEN-01 = [\n    "c"', 'cases.A = ["x"]\ncases.B = [3', 20, "a list"),
        ("# About the first entry.", "[other.table]", 6, "unknown key 'other'"),
        ('"c",', "3,", 20, "must be a list"),
        ('"c",', "[" * 100_000, 21, "more than 100 levels"),
        ("device", "a." * 100_000 + "a", 3, "more than 100 levels"),
        ("version = 1", "version = " + '"\\' * 200_000 + "n", 2, "not valid TOML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_its_file_and_line(old, new, line, message):
    with pytest.raises(CommandError) as caught:
        load(TEXT.replace(old, new))
    assert str(caught.value).startswith(f"known.toml:{line}: ")
    assert message in str(caught.value)


def test_another_encoding_is_refused_with_its_line():
    with pytest.raises(CommandError, match=r"known\.toml:9: .* UTF-8"):
        load(TEXT.encode("cp1252"))


def test_a_huge_file_is_refused_at_the_limit():
    with pytest.raises(CommandError, match="limit of 1 MiB"):
        load(TEXT + "#" * 2**20)


def test_a_new_file_needs_its_reasons_before_it_gates(write_report, gate):
    write_report(a="fail", b="fail", c="unsupported")
    assert "3 added" in gate(*UPDATE)[1]
    status, output = gate("--expect=known.toml")
    assert status == 2
    assert "replace TODO" in output
    KNOWN.write_text(KNOWN.read_text().replace("TODO: ", "Because "))
    assert gate("--expect=known.toml")[0] == 0


def test_update_keeps_reasons_and_comments(write_report, gate):
    KNOWN.write_text(TEXT, encoding="utf-8")
    write_report(a="pass", b="fail", c="crash", d="fail")
    assert gate(*UPDATE, "--reason=New.") == (0, "known.toml: 3 cases listed, 1 added, 1 removed\n")
    updated = expectations.load(KNOWN)
    assert updated.comments == ["# About the file."]
    assert [(e.reason[:4], [c.name for c in e.cases], e.comments) for e in updated.entries] == [
        ("No g", ["b"], ["# About the first entry."]),
        ("A dr", ["c"], ["# Only on Tuesdays."]),
        ("New.", ["d"], []),
    ]
    assert gate("--expect=known.toml")[0] == 0

    before = KNOWN.read_bytes()
    gate(*UPDATE)
    assert KNOWN.read_bytes() == before


def test_a_changed_outcome_does_not_inherit_a_reason(write_report, gate):
    KNOWN.write_text(TEXT, encoding="utf-8")
    write_report(a="crash", b="fail", c="crash")
    gate(*UPDATE)
    updated = expectations.load(KNOWN, allow_placeholders=True)
    assert updated.by_case()[Case("GEN-01", "a")].reason == "TODO: a went wrong"


@pytest.mark.parametrize("reason", ['Two\nlines with """.', '\nA "', "A\r\nB", 'A\\\n"""""'])
def test_any_case_name_and_reason_survive_the_round_trip(write_report, gate, reason):
    write_report(**{"t['\"\\\n\x1b#é]": "fail"})
    assert gate(*UPDATE, f"--reason={reason}")[0] == 0
    assert gate("--expect=known.toml")[0] == 0
    assert expectations.load(KNOWN).entries[0].reason == reason


def test_a_reason_that_is_not_utf_8_is_refused(write_report, gate):
    KNOWN.write_text(TEXT, encoding="utf-8")
    write_report(d="fail")
    status, output = gate(*UPDATE, "--reason", os.fsdecode(b"caf\xe9"))
    assert (status, output) == (2, "rngcert: --reason is not valid UTF-8 at character 4\n")
    assert KNOWN.read_text(encoding="utf-8") == TEXT


def test_a_comment_is_kept_wherever_it_stands():
    loaded = load("""
        version = 1  # 1
        device = "npu"
        profile = "core"  # 2
        # 3
        [[expect]]  # 4
        outcome = "fail"
        # 5
        reason = "Not # a comment."
        cases.GEN-01 = [  # 6
            # "b", 7
            'nor # this'  # 8
        ]  # 9

        # 10
        [[expect]]
        outcome = "skip"
        reason = "None."
        [expect.cases]  # 11
        GEN-01 = ["c"]
        # 12""")
    assert [loaded.comments, *(entry.comments for entry in loaded.entries)] == [
        ["# 1", "# 2"],
        ["# 3", "# 4", "# 5", "# 6", '# "b", 7', "# 8", "# 9"],
        ["# 10", "# 11", "# 12"],
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda r: {"results": r.results[:-1]},
        lambda r: {"settings": replace(r.settings, filters=["GEN"])},
        lambda r: {"backend": replace(r.backend, device="cpu")},
    ],
)
def test_update_from_a_partial_or_foreign_run_changes_nothing(write_report, gate, edit):
    KNOWN.write_text(TEXT, encoding="utf-8")
    write_report(edit=edit)
    status, output = gate(*UPDATE)
    assert status == 2
    assert "cannot update" in output
    assert KNOWN.read_text(encoding="utf-8") == TEXT


def test_update_does_not_replace_a_file_that_it_cannot_read(write_report, gate):
    KNOWN.write_text("[project]\n")
    write_report()
    assert gate(*UPDATE)[0] == 2
    assert KNOWN.read_text() == "[project]\n"


def ending_with(*results):
    return lambda r: {"results": [*r.results, *results], "planned": r.planned + len(results)}


def wrong(expected, seen="CPU", **more):
    return ending_with(Result(Case("GEN-01", "a"), "fail", expected, seen, **more))


@pytest.mark.parametrize(
    ("cause", "reason"),
    [("", "expected the key NPU; saw CPU"), ("no-offset", "the generator has no offset")],
)
def test_a_placeholder_says_what_went_wrong(write_report, gate, cause, reason):
    write_report(edit=wrong("the key NPU", cause=cause))
    gate(*UPDATE)
    assert f'reason = "TODO: {reason}' in KNOWN.read_text()


def test_a_reason_goes_when_its_case_fails_in_another_way(write_report, gate):
    write_report(edit=wrong("3 zeros"))
    gate(*UPDATE, "--reason=Known.")
    write_report(edit=wrong("4 zeros", "other numbers"))
    gate(*UPDATE)
    assert expectations.load(KNOWN).entries[0].reason == "Known."

    write_report(edit=wrong("no error", "TypeError: bad"))
    status, output = gate("--expect=known.toml")
    assert (status, "GEN-01 a fails in another way" in output) == (0, True)
    gate(*UPDATE)
    (entry,) = expectations.load(KNOWN, allow_placeholders=True).entries
    assert entry.reason == "TODO: TypeError: bad"


def test_an_unclaimed_feature_is_not_listed_but_a_dropped_claim_blocks(write_report, gate):
    def needing(feature):
        return ending_with(Result(Case("GEN-01", "a"), "unsupported", seen=UNCLAIMED + feature))

    write_report(edit=needing("scan"))
    assert "0 cases listed" in gate(*UPDATE)[1]
    assert gate("--expect=known.toml")[0] == 0
    write_report(
        edit=lambda r: needing("compile")(r) | {"backend": replace(r.backend, features=[])}
    )
    status, output = gate("--expect=known.toml")
    assert (status, "dropped claim (1)\n  compile" in output) == (1, True)


def test_one_fix_of_many_cases_takes_a_few_lines(write_report, gate):
    names = [f"case{number}" for number in range(500)]
    write_report(**dict.fromkeys(names, "fail"))
    gate(*UPDATE, "--reason=Known.")
    write_report(**dict.fromkeys(names, "pass"))
    status, output = gate("--expect=known.toml")
    assert (status, "unexpected pass (500)" in output) == (1, True)
    assert output.count("\n") < 12 < 500 < gate("--expect=known.toml", "-v")[1].count("\n")
