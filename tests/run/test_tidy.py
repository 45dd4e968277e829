"""Reports say nothing about the machine that made them."""

import socket

import pytest

from rngcert.reports.model import Case, Result
from rngcert.runner.tidy import TEXT_LIMIT, anonymous, tidy_result


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/ann/env/x.py", line 3', 'File ".../x.py", line 3'),
        ("at /Users/Ann Lee/src/k.cpp:12 failed", "at .../k.cpp:12 failed"),
        ("--reference=/data/h100.json", "--reference=.../h100.json"),
        ("file:///srv/wheels/a.whl", "file://.../a.whl"),
        ("<Generator object at 0x7f3a5c0012f0>", "<Generator object at 0x...>"),
        ("worker on build7.example.org, or build7", "worker on HOST, or HOST"),
    ],
)
def test_paths_addresses_and_the_host_are_removed(text, expected, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "build7.example.org")
    assert anonymous(text) == expected


@pytest.mark.parametrize(
    "text", ["p / q / r", "1/(1-p)/2", "(a)/b/c", "csrc/ops/x.cpp", "https://pytorch.org/docs/x"]
)
def test_other_slashes_stay(text):
    assert anonymous(text) == text


def test_a_host_named_like_a_word_in_the_checks_spoils_no_script(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "torch")
    result = Result(Case("A", "a"), "fail", reproduce="import torch")
    assert tidy_result(result) == result


def test_long_text_is_cut():
    result = tidy_result(Result(Case("A", "a"), "fail", seen="x" * 10**6))
    assert result.seen == "x" * TEXT_LIMIT + " [...]"


def test_a_missing_op_keeps_its_name_and_loses_the_advice():
    seen = "Could not run 'aten::random_.to' on 'npu'. Perhaps it was left out.\nCPU: registered"
    result = tidy_result(Result(Case("A", "a"), "missing", seen=seen))
    assert result.seen == "Could not run 'aten::random_.to' on 'npu'"
