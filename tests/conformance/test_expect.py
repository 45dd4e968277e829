import math
import pickle

import pytest
import torch

from rngcert_conformance import expect, failure
from rngcert_conformance.failure import Mismatch


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (torch.zeros(2), torch.zeros(1)),
        (torch.zeros(2), torch.zeros(2, dtype=torch.float64)),
        (torch.tensor([math.nan]), torch.tensor([1.0])),
        (torch.tensor([2**62 + 1]), torch.tensor([2**62])),
        (torch.zeros(2), None),
        ([torch.zeros(2)], [torch.zeros(2)] * 2),
        ([1, [2]], [1, [3]]),
    ],
)
def test_same_and_different_are_opposites(seen, expected):
    with pytest.raises(Mismatch):
        expect.same(seen, expected, "it")
    expect.different(seen, expected, "it")
    expect.same(expected, expected, "it")
    with pytest.raises(Mismatch):
        expect.different(expected, expected, "it")


def test_same_points_at_the_first_difference():
    with pytest.raises(Mismatch) as caught:
        expect.same([0, torch.tensor([1, 2, 9])], [0, torch.tensor([1, 2, 3])], "the draws")
    assert caught.value.expected == "the draws, item 1, from element 2: [3]"
    assert caught.value.seen == "[9]; 1 of 3 elements differ"


def test_tolerance():
    expect.same(torch.tensor([1.0001]), torch.ones(1), "it", tolerance=1e-3)
    with pytest.raises(Mismatch):
        expect.same(torch.tensor([1.01]), torch.ones(1), "it", tolerance=1e-3)


@pytest.mark.parametrize("raised", [None, KeyError("cpu"), RuntimeError("other words")])
def test_error_wants_the_type_and_the_words(raised):
    with pytest.raises(Mismatch), expect.error("it", RuntimeError, naming=("cpu",)):
        if raised:
            raise raised


def test_a_mismatch_crosses_processes_whole():
    sent = Mismatch("a", "b", "c", {"title": "d"})
    assert vars(pickle.loads(pickle.dumps(sent))) == vars(sent)


def test_any_exception_has_details():
    assert failure.details(KeyError("k"), "script") == {
        "expected": "no error",
        "seen": "KeyError: 'k'",
        "reproduce": "script",
        "plot": None,
        "where": "",
        "missing": False,
    }
