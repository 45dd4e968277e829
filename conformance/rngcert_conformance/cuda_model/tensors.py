"""Between CPU tensors and the model's flat arrays, in the orders that CUDA's kernels visit."""

import hashlib
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch


def dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def read(tensor: torch.Tensor) -> np.ndarray:
    """The elements in row-major order, with bfloat16 widened to float32."""
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    return tensor.detach().reshape(-1).numpy()


def write(tensor: torch.Tensor, values: np.ndarray) -> torch.Tensor:
    """Fill `tensor` in row-major order."""
    return tensor.copy_(torch.from_numpy(values).reshape(tensor.shape))


def digest(tensors: Sequence[torch.Tensor]) -> str:
    """SHA-256 of the tensors' row-major bytes, one after another."""
    sha = hashlib.sha256()
    for tensor in tensors:
        if tensor.numel():
            sha.update(tensor.detach().contiguous().view(-1).view(torch.uint8).numpy().data)
    return sha.hexdigest()


def memory_order(tensor: torch.Tensor) -> list[int]:
    """The dimensions from the largest stride to the smallest."""
    strides = tensor.stride()
    return sorted(range(tensor.dim()), key=lambda dim: -strides[dim])


def agreed_order(*tensors: torch.Tensor) -> list[int]:
    """Row-major, but two dimensions swap if some tensor's strides favour it and none oppose."""
    order = list(range(tensors[0].dim()))
    for i, j in combinations([dim for dim in order if tensors[0].size(dim) != 1], 2):
        gains = [tensor.stride(order[j]) - tensor.stride(order[i]) for tensor in tensors]
        if max(gains) > 0 and min(gains) >= 0:
            order[i], order[j] = order[j], order[i]
    return order
