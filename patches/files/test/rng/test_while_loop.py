from rng_test_case import RngTestCase, main, seeded

import torch

from torch_xla.experimental.fori_loop import while_loop


class WhileLoopTest(RngTestCase):

  def test_while_loop_draws_like_a_loop(self):
    x, generator = torch.ones(16).to('xla'), seeded(1)

    def step(x):
      return x * torch.rand(16, device='xla', generator=generator)

    expected = step(step(x)).cpu()
    generator.manual_seed(1)
    _, actual = while_loop(lambda i, x: i > 0, lambda i, x: (i - 1, step(x)),
                           (torch.tensor(2).to('xla'), x))
    torch.testing.assert_close(actual.cpu(), expected)
    self.assertEqual(generator.get_offset(), 8)


if __name__ == '__main__':
  main()
