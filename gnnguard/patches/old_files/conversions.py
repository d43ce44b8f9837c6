"""What the `how` column of either library's table can name. Each makes one of today's tensors."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .loading import shape_of


class Target(NamedTuple):
    layer: Any
    like: Any  # the parameter that the result is for, which may be lazy
    parts: tuple[str, ...]  # what each `*` of its key stands for


class Misfit(Exception):
    """The saved tensors are not of the kind that this row is about."""


def expect_fit(condition: object) -> None:
    if not condition:
        raise Misfit


def same(target: Target, tensor: Tensor) -> Tensor:
    return tensor


def shared(target: Target, first: Tensor, second: Tensor) -> Tensor:
    """One matrix that was saved under two names."""
    expect_fit(first is second or shape_of(first) is None or torch.equal(first, second))
    return first


def transposed(target: Target, matrix: Tensor) -> Tensor:
    expect_fit(matrix.dim() == 2)
    return matrix.t().contiguous()


def repeated(target: Target, scalar: Tensor) -> Tensor:
    expect_fit(scalar.numel() == 1)
    return scalar.expand(target.like.shape).clone()


def summed(target: Target, *tensors: Tensor) -> Tensor:
    return stacked(target, *tensors).sum(0)


def stacked(target: Target, *tensors: Tensor) -> Tensor:
    expect_fit(len({tensor.shape for tensor in tensors}) == 1)
    return torch.stack(tensors)


def side_by_side(target: Target, *matrices: Tensor) -> Tensor:
    return torch.cat(matrices, -1)


def zeros(target: Target) -> Tensor:
    return filled(target, 0)


def ones(target: Target) -> Tensor:
    return filled(target, 1)


def filled(target: Target, value: float) -> Tensor:
    """On the CPU, since a layer that is loaded with `assign=True` may be on the meta device."""
    expect_fit(shape_of(target.like) is not None)
    like = target.like
    return torch.full_like(like, value, device="cpu" if like.is_meta else like.device)
