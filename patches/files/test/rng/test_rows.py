from rng_test_case import RngTestCase, main, seeded

import torch


class RowTest(RngTestCase):

  def test_batched_draw_is_the_loop(self):
    actual = torch.xla.batched_exponential_(
        torch.empty(3, 9, device='xla'), {1: seeded(5)})
    torch.manual_seed(0)
    expected = torch.empty(3, 9, device='xla')
    for i, generator in enumerate([None, seeded(5), None]):
      expected[i].exponential_(generator=generator)
    self.assert_same(actual, expected)

  def test_reserved_rows_compile_as_one_graph(self):

    def fill(x, source):
      return torch.xla.batched_exponential_(torch.empty_like(x), source)

    x = torch.ones(3, 9).to('xla')
    expected = fill(x, {1: seeded(5)}).cpu()
    torch.manual_seed(0)
    compiled = torch.compile(fill, backend='openxla', fullgraph=True)
    actual = compiled(x, torch.xla.reserve_rows(x.shape, {1: seeded(5)}))
    self.assert_same(actual.cpu(), expected)


if __name__ == '__main__':
  main()
