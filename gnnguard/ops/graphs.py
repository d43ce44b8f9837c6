"""Ops on edge lists, with torch_cluster's signatures."""

from typing import Optional, Tuple, Union

import torch
from torch import Tensor

from ..graph import matching, walks


def random_walk(
    row: Tensor,
    col: Tensor,
    start: Tensor,
    walk_length: int,
    p: float = 1.0,
    q: float = 1.0,
    coalesced: bool = True,
    num_nodes: Optional[int] = None,
    return_edge_indices: bool = False,
) -> Union[Tensor, Tuple[Tensor, Tensor]]:
    """A walk of `walk_length` steps from each start. At a dead end it stays, on edge -1.

    Going back has the weight 1 / p, to a neighbour of the last node 1, and elsewhere 1 / q.
    Edge indices count the edges sorted by row and column, or as given if not `coalesced`.

    >>> random_walk(torch.tensor([0, 1]), torch.tensor([1, 2]), torch.tensor([0]), 3).tolist()
    [[0, 1, 2, 2]]
    """
    seed = torch.randint(1 << 62, [1], device="cpu")
    nodes, edges = walks.op(row, col, start, walk_length, p, q, coalesced, num_nodes, seed)
    if return_edge_indices:
        return nodes, edges
    return nodes


def graclus_cluster(
    row: Tensor, col: Tensor, weight: Optional[Tensor] = None, num_nodes: Optional[int] = None
) -> Tensor:
    """Visit the nodes in random order and pair each with its heaviest free neighbour.

    A node's label is the lower id of its pair. Edges of negative weight are not used.

    >>> graclus_cluster(torch.tensor([1, 2]), torch.tensor([2, 1])).tolist()
    [0, 1, 1]
    """
    return matching.op(row, col, weight, num_nodes, torch.randint(1 << 62, [1], device="cpu"))
