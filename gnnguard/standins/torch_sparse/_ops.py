"""What Python code calls as `torch.ops.torch_sparse`, with the real ops' parameters."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.site import Site
from ...graph import pointer_ops
from ...graph.sampling import adjacency, budgets, edges
from ...graph.sampling.subgraphs import Relation
from ...graph.sparse import partition as metis
from ...graph.sparse.order import counts_of, entries_of, owners_of, pointers_of
from ...guards.indices import check_ids, check_pointers
from ..opaque import opaque
from ._samplers import Samplers
from .matmul import spmm_max, spmm_mean, spmm_min, spmm_sum
from .metis import SITE as PARTITION
from .tensor import SparseTensor


def _ind2ptr(ind: Tensor, M: int) -> Tensor:
    check_ids(Site("ind2ptr"), "ind", ind, M, "rows")
    return pointers_of(counts_of(ind, M))


def _ptr2ind(ptr: Tensor, E: int) -> Tensor:
    check_pointers(Site("ptr2ind"), "ptr", ptr, E, whole=True)
    return owners_of(ptr, E)


def _non_diag_mask(row: Tensor, col: Tensor, M: int, N: int, k: int) -> Tensor:
    """Which entries were there before the diagonal was filled."""
    before = SparseTensor(row, None, col, torch.zeros_like(col, dtype=torch.bool), (M, N))
    return ~before.set_diag(None, k).storage.value()


def _product(
    multiply: Callable[..., Any], rowptr: Tensor, col: Tensor, value: Tensor | None, mat: Tensor
) -> Any:
    sizes = len(rowptr) - 1, mat.size(-2)
    return multiply(SparseTensor(None, rowptr.long(), col.long(), value, sizes, True, True), mat)


def _sum(multiply: Callable[..., Any], row: Tensor | None, *arguments: Any) -> Tensor:
    """The layouts between `value` and `mat` are derived again if a gradient needs them."""
    rowptr, col, value, *_, mat = arguments
    return _product(multiply, rowptr, col, value, mat)


def _relabel(col: Tensor, idx: Tensor) -> tuple[Tensor, Tensor]:
    local, firsts = edges.relabel(idx, col)
    return local, torch.cat([idx, col[firsts]])


def _relabel_one_hop(
    rowptr: Tensor, col: Tensor, value: Tensor | None, idx: Tensor, bipartite: bool
) -> tuple[Tensor, Tensor, Tensor | None, Tensor]:
    idx = adjacency.checked_nodes(Site("relabel_one_hop"), "idx", idx, rowptr, col)
    ptr, _, entries = entries_of(rowptr, idx)
    local, nodes = _relabel(col[entries], idx)
    if not bipartite:
        ptr = torch.nn.functional.pad(ptr, (0, len(nodes) - len(idx)), value=len(entries))
    return ptr, local, None if value is None else value[entries], nodes


def _partition(rowptr: Tensor, col: Tensor, value: Any, num_parts: int, recursive: bool) -> Tensor:
    return metis.run(PARTITION, rowptr, col, value, None, num_parts, recursive)


def _hgt_sample(
    colptr_dict: Any, row_dict: Any, input_node_dict: Any, num_samples_dict: Any, num_hops: int
) -> tuple[Any, ...]:
    relations = [
        Relation(key.partition("__")[0], key.rpartition("__")[2], colptr, row_dict[key], ())
        for key, colptr in colptr_dict.items()
    ]
    request = input_node_dict, num_samples_dict, num_hops
    nodes, found = budgets.sample(Site("HGTLoader"), relations, *request)
    return (nodes, *({key: part[i] for key, part in zip(colptr_dict, found)} for i in range(3)))


_SAMPLERS = Samplers(Site("neighbor_sample"), None)
_IN_PYTHON: dict[str, Callable[..., Any]] = {
    "cuda_version": lambda: -1,
    "ind2ptr": _ind2ptr,
    "ptr2ind": _ptr2ind,
    "non_diag_mask": _non_diag_mask,
    "spmm_sum": partial(_sum, spmm_sum),
    "spmm_mean": partial(_sum, spmm_mean),
    "spmm_min": partial(_product, spmm_min),
    "spmm_max": partial(_product, spmm_max),
    "relabel": _relabel,
    "relabel_one_hop": _relabel_one_hop,
    "random_walk": lambda *walks: pointer_ops.random_walk(*walks, 1.0, 1.0),
    "saint_subgraph": lambda idx, rowptr, row, col: adjacency.induced_op(idx, rowptr, col),
    "ego_k_hop_sample_adj": partial(adjacency.around_roots, Site("ShaDowKHopSampler")),
    "hgt_sample": _hgt_sample,
    "neighbor_sample": _SAMPLERS.neighbor_sample,
    "hetero_neighbor_sample": _SAMPLERS.hetero_neighbor_sample,
    "partition": _partition,
    "partition2": partial(metis.run, PARTITION),
    "mt_partition": lambda *arguments: metis.run(PARTITION, *arguments[:-1]),  # less its threads
}
OPS = {**{name: opaque(op) for name, op in _IN_PYTHON.items()}, "sample_adj": adjacency.one_hop_op}
