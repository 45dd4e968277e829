import sys
import unittest

import torch

import torch_xla
import torch_xla.core.xla_model as xm


def seeded(seed):
  return torch.Generator('xla').manual_seed(seed)


def offset():
  return xm.get_rng_state() >> 64


class RngTestCase(unittest.TestCase):

  def setUp(self):
    torch_xla.sync()
    torch.manual_seed(0)
    torch_xla.manual_seed(0)

  def assert_same(self, actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)

  def assert_follows(self, draw):
    """`draw(generator)` depends on that generator's state and nothing else."""
    generator = seeded(1)
    first = draw(generator).cpu()
    state = generator.get_state()
    second = draw(generator).cpu()
    self.assertFalse(torch.equal(first, second))
    self.assertFalse(torch.equal(first, draw(seeded(2)).cpu()))
    torch_xla.manual_seed(3)
    self.assert_same(draw(generator.set_state(state)).cpu(), second)
    self.assert_same(draw(seeded(1)).cpu(), first)


def main():
  sys.exit(0 if unittest.main(exit=False).result.wasSuccessful() else 1)
