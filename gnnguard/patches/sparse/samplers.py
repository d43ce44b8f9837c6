"""The real torch_sparse's samplers, whose draws without replacement skip the last candidate."""

from __future__ import annotations

import functools
from typing import Any, Callable, Iterable

import torch
import torch_sparse
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...core.router import route
from ...guards import memo
from ...guards.mode import eager, readable
from ...standins import torch_sparse as ours
from ..expect import expect

PATCH = Patch(__name__)
_BIAS = "upstream draws a node's last neighbours too seldom"
_HGT_NEIGHBOURS = 50  # the most that upstream looks at for one node


def _exceeds(ptr: Tensor, fanouts: Iterable[int]) -> bool:
    """Whether any node has more neighbours than some hop takes."""
    most = memo.recall(ptr, "most") if memo.is_watched(ptr) else None
    if most is None:
        most = int(ptr.diff().max()) if len(ptr) > 1 else 0
        if memo.is_watched(ptr):
            memo.remember(ptr, "most", most)
    return any(0 < fanout < most for fanout in fanouts)


def _one_hop(rowptr: Tensor, col: Tensor, idx: Tensor, fanout: int, replace: bool) -> bool:
    return not replace and fanout > 0 and bool((rowptr[idx + 1] - rowptr[idx] > fanout).any())


def _typed(*arguments: Any) -> bool:
    _, _, colptrs, _, _, fanouts, _, replace, _ = arguments
    return not replace and any(_exceeds(colptrs[key], fanouts[key]) for key in fanouts)


# By op, whether its arguments make it choose among neighbours.
_CHOOSES: dict[str, Callable[..., bool]] = {
    "sample_adj": _one_hop,
    "neighbor_sample": lambda colptr, row, seeds, fanouts, replace, directed: (
        not replace and _exceeds(colptr, fanouts)
    ),
    "hetero_neighbor_sample": _typed,
    "ego_k_hop_sample_adj": lambda rowptr, col, idx, depth, fanout, replace: (
        not replace and _exceeds(rowptr, [fanout])
    ),
    "hgt_sample": lambda colptrs, *_: any(
        _exceeds(colptr, [_HGT_NEIGHBOURS]) for colptr in colptrs.values()
    ),
}


# TorchScript knows a builtin by its address, which another function would get if this were freed.
@functools.lru_cache(maxsize=None)
def _routed(name: str, real: Any) -> Callable[..., Any]:
    @functools.wraps(real)
    def op(*arguments: Any, **named: Any) -> Any:
        if named or not eager():
            return real(*arguments, **named)
        return route(
            PATCH.site(name),
            lambda: _BIAS if _CHOOSES[name](*arguments) else None,
            lambda: real(*arguments),
            lambda: ours.OPS[name](*arguments),
        )

    torch.jit._builtins._register_builtin(op, f"torch_sparse::{name}")  # scripts keep the real one
    return op


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for name in _CHOOSES:
        packet = getattr(torch.ops.torch_sparse, name)  # which torch.compile expects to find there
        ledger.set(packet, "_op", _routed(name, packet._op))


@PATCH.wraps("torch_sparse.sample:sample")
def _with_replacement(call: Callable[..., Tensor], src: Any, subset: Any, **rest: Any) -> Tensor:
    counts = src.storage.rowcount()
    if not readable(counts) or not counts.is_cpu:
        return call(src, subset=subset, **rest)
    has_neighbours = (counts if subset is None else counts[subset]).all()
    return route(
        PATCH.site("sample"),
        lambda: None if has_neighbours else "upstream gives an empty row the next row's column",
        lambda: call(src, subset=subset, **rest),
        lambda: ours.sample(src, subset=subset, **rest),
        follows_setting=False,
    )


def reproduce() -> None:
    matrix = torch_sparse.SparseTensor(row=torch.tensor([0, 0]), col=torch.tensor([1, 2]))
    matrix = matrix.sparse_resize((3, 3))
    drawn = {int(matrix.sample_adj(torch.tensor([0]), 1)[1][1]) for _ in range(60)}
    expect(drawn == {1, 2}, f"of the neighbours 1 and 2, only {drawn} is ever drawn")
