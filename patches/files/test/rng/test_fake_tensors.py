from rng_test_case import RngTestCase, main

import torch
from torch._subclasses.fake_tensor import FakeTensorMode


class FakeTensorTest(RngTestCase):

  def test_fake_device_has_an_index(self):
    with FakeTensorMode():
      self.assertEqual(torch.rand(3, device='xla').device.index, 0)

  def test_samplers_have_meta_kernels(self):
    x = torch.empty(2, 3, device='meta')
    for result in (torch._standard_gamma(x), torch._sample_dirichlet(x),
                   torch.binomial(x[0], x)):
      self.assertEqual(result.shape, (2, 3))


if __name__ == '__main__':
  main()
