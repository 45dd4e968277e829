import unittest

from rng_test_case import RngTestCase, main

import torch


class HookTest(RngTestCase):

  @unittest.skipIf(torch.__version__ < '2.10', 'PyTorch has no XLA hooks')
  def test_pytorch_finds_the_hooks(self):
    self.assertIn('PyTorch/XLA', torch.__config__.show())


if __name__ == '__main__':
  main()
