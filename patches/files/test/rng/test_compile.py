from rng_test_case import RngTestCase, main

import torch
import torch.nn.functional as F

import torch_xla


def step(x):
  return F.dropout(x, 0.5), torch.rand_like(x), torch.randn_like(x)


class CompileTest(RngTestCase):

  def test_one_sequence_in_every_mode(self):
    x = torch.ones(16).to('xla')
    expected = [step(x), step(x)]
    torch_xla.sync()
    for run in (torch_xla.compile(step), torch.compile(step,
                                                       backend='openxla')):
      torch.manual_seed(0)
      self.assert_same([run(x), run(x)], expected)
    torch.manual_seed(0)
    with torch_xla.experimental.eager_mode_context(True):
      self.assert_same([step(x), step(x)], expected)


if __name__ == '__main__':
  main()
