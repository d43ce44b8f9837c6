"""Unlike that of `gnnguard.ops`, this takes NaN, with a warning."""

from typing import List, Optional, Union

from torch import Tensor

from ...graph.points import farthest

__all__ = ["fps"]


def fps(
    src: Tensor,
    batch: Optional[Tensor] = None,
    ratio: Optional[Union[Tensor, float]] = None,
    random_start: bool = True,
    batch_size: Optional[int] = None,
    ptr: Optional[Union[Tensor, List[int]]] = None,
) -> Tensor:
    shares, bounds, seed = farthest.as_tensors(ratio, ptr, random_start)
    return farthest.lenient_op(src, batch, shares, batch_size, bounds, seed)
