"""Ops on point clouds, with torch_cluster's signatures."""

from typing import List, Optional, Union

from torch import Tensor

from ..graph.points import farthest, grid, neighbours
from ..graph.points.nearest import op as nearest_op


def nearest(
    x: Tensor,
    y: Tensor,
    batch_x: Optional[Tensor] = None,
    batch_y: Optional[Tensor] = None,
    allow_missing: bool = False,
) -> Tensor:
    """For each row of `x`, the index of the nearest row of `y` in the same graph.

    Ties go to the lowest index. A graph that has rows in `x` and none in `y` is an error;
    with `allow_missing` those rows get -1.

    >>> nearest(torch.tensor([0.9, 5.0]), torch.tensor([0.0, 1.0, 7.0]))
    tensor([1, 2])
    """
    return nearest_op(x, y, batch_x, batch_y, allow_missing)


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
    """For each row of `y`, the `k` nearest rows of `x` in its graph, as [y index, x index].

    Nearer points come first, and ties go to the lowest index. `batch_size` is only checked.
    `num_workers` is ignored: the threads are those of `torch.get_num_threads()`.

    >>> knn(torch.tensor([0.0, 1.0, 3.0]), torch.tensor([2.9]), 2).tolist()
    [[0, 0], [2, 1]]
    """
    return neighbours.knn(x, y, k, batch_x, batch_y, cosine, batch_size)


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
    """Edges to each point from its `k` nearest points.

    >>> knn_graph(torch.tensor([0.0, 1.0, 3.0]), 1).tolist()
    [[1, 0, 1], [0, 1, 2]]
    """
    return neighbours.knn_graph(x, k, batch, loop, flow, cosine, batch_size)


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
    """For each row of `y`, the rows of `x` in its graph closer than `r`, as [y index, x index].

    Of more than `max_num_neighbors`, those with the lowest indices are kept.

    >>> radius(torch.tensor([0.0, 1.0, 3.0]), torch.tensor([0.5]), 1.0).tolist()
    [[0, 0], [0, 1]]
    """
    return neighbours.radius(x, y, r, batch_x, batch_y, max_num_neighbors, batch_size)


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
    """Edges to each point from the points closer than `r`.

    >>> radius_graph(torch.tensor([0.0, 1.0, 3.0]), 1.5).tolist()
    [[1, 0], [0, 1]]
    """
    return neighbours.radius_graph(x, r, batch, loop, max_num_neighbors, flow, batch_size)


def fps(
    src: Tensor,
    batch: Optional[Tensor] = None,
    ratio: Optional[Union[Tensor, float]] = None,
    random_start: bool = True,
    batch_size: Optional[int] = None,
    ptr: Optional[Union[Tensor, List[int]]] = None,
) -> Tensor:
    """From each graph, `ceil(ratio * points)` distinct points, each farthest from those before.

    `ratio` is 0.5 by default, and a tensor may give one per graph. Ties go to the lowest index.
    Above 1, all points are followed by repeats of the graph's first row.

    >>> fps(torch.tensor([0.0, 1.0, 9.0, 4.0]), ratio=0.75, random_start=False).tolist()
    [0, 2, 3]
    """
    shares, bounds, seed = farthest.as_tensors(ratio, ptr, random_start)
    return farthest.op(src, batch, shares, batch_size, bounds, seed)


def grid_cluster(
    pos: Tensor, size: Tensor, start: Optional[Tensor] = None, end: Optional[Tensor] = None
) -> Tensor:
    """The number of each point's voxel, in a grid that by default just covers the points.

    >>> grid_cluster(torch.tensor([[0.0, 0.0], [1.0, 1.0], [6.0, 6.0]]), torch.tensor([5, 5]))
    tensor([0, 0, 3])
    """
    return grid.op(pos, size, start, end)
