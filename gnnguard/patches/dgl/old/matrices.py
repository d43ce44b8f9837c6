"""Adjacency matrices, which were torch's or SciPy's until DGL 1.0."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..old_names import TABLE

_ROWS = {
    False: "the rows are the sources, as since DGL 0.7, and in 0.6 by default; in 0.4 the targets",
    True: "the rows are the targets, as since DGL 0.7; until 0.6 they were the sources",
}


def _is_symmetric(graph: Any, etype: Any) -> bool:
    source, _, target = graph.to_canonical_etype(etype)
    u, v = (ids.long() for ids in graph.edges(etype=etype))
    count = graph.num_src_nodes(source)
    is_square = source == target and count == graph.num_dst_nodes(target)
    return is_square and torch.equal((u * count + v).sort()[0], (v * count + u).sort()[0])


def _matrix(row: str, graph: Any, transpose: Any, ctx: Any, scipy_fmt: Any, etype: Any) -> Any:
    if not _is_symmetric(graph, etype):
        TABLE.used(row, _ROWS[bool(transpose)])
    return graph.adj_external(bool(transpose), torch.device(ctx), scipy_fmt, etype)


def adjacency(
    call: Any,
    self: Any,
    transpose: Any = False,
    ctx: Any = "cpu",
    scipy_fmt: Any = None,
    etype: Any = None,
) -> Any:
    return _matrix("dgl:DGLGraph.adj(...)", self, transpose, ctx, scipy_fmt, etype)


def transpose_first(call: Any, self: Any, etype: bool, eweight_name: Any = None) -> Any:
    return _matrix("dgl:DGLGraph.adj(etype)", self, etype, eweight_name or "cpu", None, None)


def adjacency_matrix_scipy(
    self: Any, transpose: Any = False, fmt: str = "csr", return_edge_ids: Any = None
) -> Any:
    row = "dgl:DGLGraph.adjacency_matrix_scipy"
    if return_edge_ids:
        TABLE.used(row, "the entries are ones, as since DGL 0.5; in 0.4 they were the edges' ids")
    return _matrix(row, self, transpose, "cpu", fmt, None)


def _as_torch(value: Any) -> Any:
    from dgl.sparse import SparseMatrix  # loads a native library, which the functions above spare

    if isinstance(value, SparseMatrix):
        shape = (*value.shape, *value.val.shape[1:])
        return torch.sparse_coo_tensor(torch.stack(value.coo()), value.val, shape)
    return type(value)(map(_as_torch, value)) if type(value) in (list, tuple) else value


def call_torch(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*_as_torch(args), **{key: _as_torch(each) for key, each in kwargs.items()})


def transpose(call: Any, self: Any, dim0: int, dim1: int) -> Tensor:
    return _as_torch(self).transpose(dim0, dim1)


class _TensorMembers:
    """Any attribute of torch's sparse tensors, as a property for DGL's matrices."""

    def __getattr__(self, name: str) -> property:
        name = "_values" if name == "values" else name  # in the order of DGL's own `indices`
        return property(lambda matrix: getattr(_as_torch(matrix), name))


TENSOR = _TensorMembers()
