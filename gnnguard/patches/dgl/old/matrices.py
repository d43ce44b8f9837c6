"""Adjacency matrices, which were torch's or SciPy's until DGL 1.0."""

from __future__ import annotations

import weakref
from typing import Any

import torch
from torch import Tensor

from ..old_names import TABLE

_ROWS = {
    False: "the rows are the sources, as since DGL 0.7, and in 0.6 by default; in 0.4 the targets",
    True: "the rows are the targets, as since DGL 0.7; until 0.6 they were the sources",
}
_SEEN: weakref.WeakSet[Any] = weakref.WeakSet()  # the matrices whose direction has been checked
_WITHOUT_DIRECTION = ("_nnz", "_values", "dim", "is_cuda", "is_sparse", "size")


def _is_mirrored(u: Tensor, v: Tensor, count: int) -> bool:
    u, v = u.long(), v.long()
    return torch.equal((u * count + v).sort()[0], (v * count + u).sort()[0])


def _is_symmetric(graph: Any, etype: Any) -> bool:
    source, _, target = graph.to_canonical_etype(etype)
    u, v = graph.edges(etype=etype)
    count = graph.num_src_nodes(source)
    return source == target and count == graph.num_dst_nodes(target) and _is_mirrored(u, v, count)


def _mind_the_direction(matrix: Any) -> None:
    """`graph.adj()` binds today, so only its use as a tensor shows that the call is old."""
    if matrix not in _SEEN:
        (u, v), (rows, columns) = matrix.coo(), matrix.shape
        if rows != columns or not _is_mirrored(u, v, rows):
            TABLE.used(
                "dgl.sparse:SparseMatrix.__torch_function__", f"in graph.adj() {_ROWS[False]}"
            )
        _SEEN.add(matrix)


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


def _as_torch(value: Any, is_directed: bool = True) -> Any:
    from dgl.sparse import SparseMatrix  # loads a native library, which the functions above spare

    if isinstance(value, SparseMatrix):
        if is_directed:
            _mind_the_direction(value)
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
        return property(
            lambda matrix: getattr(_as_torch(matrix, name not in _WITHOUT_DIRECTION), name)
        )


TENSOR = _TensorMembers()
