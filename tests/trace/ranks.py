"""Two ranks that build the same model, share their masks for three steps, and then do not."""

import sys

import torch
from torch import nn


def train(rank, device="xla"):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 4, device=device), nn.Dropout())
    for step in range(8):
        if step == 3:
            torch.manual_seed(1 + rank)
        model(torch.ones(4, device=device))


if __name__ == "__main__":
    if sys.argv[1] == "launch":
        import torch_xla

        torch_xla.launch(train, start_method="fork")
    else:
        import os

        train(int(os.environ["RANK"]), "cpu")
