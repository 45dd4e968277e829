from rng_test_case import RngTestCase, main

import torch


class MetaExponentialTest(RngTestCase):

  def test_exponential_takes_a_generator(self):
    x = torch.ones(64).to('xla')
    self.assert_follows(lambda g: x.clone().exponential_(generator=g))


if __name__ == '__main__':
  main()
