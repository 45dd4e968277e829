"""Trains a tiny mixer for three steps: `python port.py DEVICE`. docs/porting.md ports it."""

import sys

import torch
from torch import nn

device = sys.argv[1]
torch.manual_seed(0)
mix = nn.Linear(6, 6).to(device)
for _ in range(3):
    tokens = torch.randn(4, 6, 8, device=device)
    mixed = mix(tokens.transpose(1, 2)).transpose(1, 2)
    loss = (nn.functional.dropout(mixed, 0.5) - tokens).square().mean()
    loss.backward()
    with torch.no_grad():
        for weight in mix.parameters():
            weight -= 0.1 * weight.grad  # type: ignore[misc, operator]
    mix.zero_grad()
print(f"loss {loss.item():.4f}")
