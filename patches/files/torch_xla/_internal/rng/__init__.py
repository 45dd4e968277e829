"""The Python side of torch_xla/csrc/rng."""
