"""Second derivatives of a product of two sparse matrices, whose gradient is a constant to torch."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...guards.mode import eager
from ...tensors import expand, stable_order


def _chains(ids: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each term of the product, its entry of the result, of the left and of the right."""
    order = stable_order(right[0])
    rows, inner = right[0][order], left[1].contiguous()
    first = torch.searchsorted(rows, inner)
    of_left, places = expand(first, torch.searchsorted(rows, inner, right=True) - first)
    of_right = order[places]
    width = ids[1].max() + 1 if ids.numel() else 1
    cells = left[0][of_left] * width + right[1][of_right]
    return torch.searchsorted(ids[0] * width + ids[1], cells), of_left, of_right


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, *operands: Tensor) -> Tensor:
        ctx.save_for_backward(*operands)
        return values.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if not torch.is_grad_enabled():  # torch's own pass needs no memory for each term
            return grad, None, None, None, None, None
        left, right, *patterns = ctx.saved_tensors
        of_result, of_left, of_right = _chains(*(ids.long() for ids in patterns))
        terms = grad[of_result]
        to_left = torch.zeros_like(left).index_add(0, of_left, terms * right[of_right].conj())
        to_right = torch.zeros_like(right).index_add(0, of_right, terms * left[of_left].conj())
        return None, to_left, to_right, None, None, None


def values_of(product: Tensor, left: tuple[Tensor, Tensor], right: tuple[Tensor, Tensor]) -> Tensor:
    """Of torch's coalesced `product` of two matrices, each given as its ids and its values."""
    if not (product.requires_grad and eager()):
        return product.values()
    operands = left[1], right[1], product.indices(), left[0], right[0]
    savable = (each.clone() if each.is_inference() else each for each in operands)
    return _Product.apply(product.values(), *savable)
