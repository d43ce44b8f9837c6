"""Unlike those of `gnnguard.ops`, these leave out the points that are not finite."""

from typing import Optional

from torch import Tensor

from ...graph.points import neighbours

__all__ = ["knn", "knn_graph"]


def knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Optional[Tensor] = None,
    batch_y: Optional[Tensor] = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return neighbours.lenient_knn(x, y, k, batch_x, batch_y, cosine, batch_size)


def knn_graph(
    x: Tensor,
    k: int,
    batch: Optional[Tensor] = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return neighbours.lenient_knn_graph(x, k, batch, loop, flow, cosine, batch_size)
