"""Unlike those of `gnnguard.ops`, these leave out the points that are not finite."""

from typing import Optional

from torch import Tensor

from ...graph.points import neighbours

__all__ = ["radius", "radius_graph"]


def radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Optional[Tensor] = None,
    batch_y: Optional[Tensor] = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return neighbours.lenient_radius(x, y, r, batch_x, batch_y, max_num_neighbors, batch_size)


def radius_graph(
    x: Tensor,
    r: float,
    batch: Optional[Tensor] = None,
    loop: bool = False,
    max_num_neighbors: int = 32,
    flow: str = "source_to_target",
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return neighbours.lenient_radius_graph(x, r, batch, loop, max_num_neighbors, flow, batch_size)
