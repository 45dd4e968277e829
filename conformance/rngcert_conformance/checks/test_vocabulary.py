"""`multinomial` over as many classes as a language model has tokens."""

import numpy as np
import pytest
import scipy.stats as st
import torch

from rngcert_conformance import expect, stats
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import seed_both
from rngcert_conformance.table import CELLS, where

CLASSES = 151_937
#: One for each row. Each but the first is just past what some narrow index can hold.
PLACES = [0, 2**8 + 1, 2**15 + 1, 2**16 + 1, 2**17 + 1, CLASSES - 1]
#: The number of samples, and whether they are put back.
METHODS = {
    "multinomial-one": (1, False),
    "multinomial-two": (512, False),
    "multinomial-replacement": (4096, True),
}
NAMES = where(lambda cell: cell.op.name in METHODS)


def choose(backend: Backend, name: str, weights: torch.Tensor) -> torch.Tensor:
    cell = CELLS[name].require(backend)
    weights = weights.to(cell.dtype).to(backend.device)
    return torch.multinomial(weights, *METHODS[cell.op.name]).cpu()


@pytest.mark.requirement("STAT-17")
@pytest.mark.parametrize("name", NAMES)
def test_only_possible_class(backend: Backend, name: str) -> None:
    places = torch.tensor(PLACES)[:, None]
    seed_both(backend, 1)
    chosen = choose(backend, name, torch.zeros(len(PLACES), CLASSES).scatter_(1, places, 1.0))
    if "replacement" not in name:
        chosen = chosen[:, :1]  # Only classes of weight zero are left for the others.
    expect.same(chosen, places.expand_as(chosen), "each row's only class of positive weight")


@pytest.mark.requirement("STAT-17")
@pytest.mark.parametrize("name", NAMES)
def test_unlikely_classes(backend: Backend, name: str) -> None:
    backend.exempt(f"many classes in {name}")
    # The last class has a third of the weight, and all the others share the rest.
    weights = torch.full((len(PLACES), CLASSES), 2.0**-10)
    weights[:, -1] = 74
    seed_both(backend, 1)
    calls = 4 if name.startswith("multinomial-one") else 1
    chosen = torch.cat([choose(backend, name, weights) for _ in range(calls)]).numpy()
    if name.startswith("multinomial-two"):
        twice = (np.diff(np.sort(chosen)) == 0).sum()
        expect.that(not twice, "no class twice in a row's sample", f"{twice} repeats")
    else:
        likely = int((chosen == CLASSES - 1).sum())
        stats.rate(likely, chosen.size, 74 / float(weights[0].sum()), "the likely class", 0.02)
    others = np.sort(chosen[chosen != CLASSES - 1])
    # In 16 bits, equal scores are common, and the first of them may win.
    stats.fits_everywhere(others, st.randint(0, CLASSES - 1), 0.02, "the unlikely classes")
