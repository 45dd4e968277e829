"""Under `emulate`, layers that call dropout from C++ draw as CUDA does with no fused kernel."""

import pytest
import torch
import torch.nn.functional as F

from rngcert_conformance import cuda_model
from rngcert_conformance.cuda_model import Stream
from rngcert_conformance.cuda_model.emulation import emulate

SEED = 20


def kept(stream: Stream, n: int, dtype: str = "float32") -> torch.Tensor:
    width = cuda_model.dropout_width(n, dtype, 0)
    return torch.from_numpy(cuda_model.dropout(stream, torch.ones(n).numpy(), dtype, 0.5, width)[1])


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_attention_drops_its_float32_weights(dtype: torch.dtype, mode: type) -> None:
    # With these values, the result is the weights.
    q, v = torch.zeros(2, 3, 8, 8, dtype=dtype), torch.eye(8, dtype=dtype).expand(2, 3, 8, 8)
    with mode(), emulate(Stream(SEED)) as stream:
        assert F.scaled_dot_product_attention(q, q, v).eq(1 / 8).all()
        weights = F.scaled_dot_product_attention(q, q, v, dropout_p=0.5)
    assert torch.equal(weights.flatten().float(), kept(Stream(SEED), q.numel()) / 4)
    assert stream.offset == 4


def test_strides_count_unless_it_is_portable() -> None:
    x, mask = torch.ones(8, 16).t(), kept(Stream(SEED), 128)
    with emulate(Stream(SEED)):
        assert torch.equal(F.dropout(x).t().flatten() > 0, mask)
    with emulate(Stream(SEED), portable=True):
        assert torch.equal(F.dropout(x).flatten() > 0, mask)


def test_the_cpus_own_dropout_comes_back() -> None:
    def dropped() -> torch.Tensor:
        torch.manual_seed(SEED)
        return F.dropout(torch.ones(100))

    before = dropped()
    with emulate(Stream(SEED)):
        assert not torch.equal(dropped(), before)
    assert torch.equal(dropped(), before)


@pytest.mark.parametrize("n", [4096, 1_081_344])
def test_half_of_a_small_bfloat16_mask_repeats_the_last_one(n: int) -> None:
    stream = Stream(SEED)
    first, second = (kept(stream, n, "bfloat16").view(-1, 8) for _ in range(2))
    assert torch.equal(second[:, :4], first[:, 4:])
    assert not torch.equal(second[:, 4:], first[:, :4])
