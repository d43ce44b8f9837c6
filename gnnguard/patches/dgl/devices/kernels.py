"""The C library's kernels on a logical device, with its signatures.

So DGL's own shapes and derivatives stay. It passes zeroed outputs, and empty arrays for None.
"""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch
from torch import Tensor

from ....graph.messages import attention, builtin
from ....graph.messages.builtin import Message, Operand
from ....graph.messages.edges import EDGE, SOURCE, TARGET
from ....guards.indices import check_ids
from .arrays import Remote
from .contexts import CPU, refuse_mixed, site
from .placement import counts_of, device_of_graph, edges_of

_SIDES = SOURCE, EDGE, TARGET  # by DGL's numbers for them
_ROWS = {SOURCE: "source nodes", TARGET: "target nodes", EDGE: "edges"}
_REDUCERS = "sum", "max", "min"


def _tensor(array: Any) -> Tensor:
    return array.tensor() if type(array) is Remote else torch.empty(array.shape, device=CPU)


def _check_table(name: str, index: Any, etype: int, operand: Operand) -> None:
    table, side = operand
    what = f"the data of the {_ROWS[side]}"
    device = device_of_graph(index) or CPU
    if table.device != device:
        refuse_mixed(name, ("the graph", device), (what, table.device))
    count = counts_of(index, etype)[side]
    if table.dim() == 0 or len(table) != count:
        site(name).refuse(
            f"{what} has shape {list(table.shape)}, and there are {count} {_ROWS[side]}",
            "Give one row for each",
            kind="lengths disagree",
            value=list(table.shape),
        )
    _check_floats(name, what, table)
    builtin.prepare(device)


def _check_floats(name: str, what: str, table: Tensor) -> None:
    if not table.is_floating_point():
        problem = f"{what} has dtype {table.dtype}, but can only be a floating point type"
        site(name).refuse(
            problem, "Convert it with .float()", kind="wrong dtype", value=str(table.dtype)
        )


def _check_choice(name: str, what: str, given: str, choices: Sequence[str]) -> None:
    if given not in choices:
        problem = f"unsupported {what} {given!r}"
        site(name).refuse(problem, f"Use one of {list(choices)}", kind="bad value", value=given)


def _message(name: str, index: Any, etype: int, op: str, *given: tuple[Any, int]) -> Message | None:
    """None if there is nothing to compute. `given` are the left and right array, with sides."""
    used = {"copy_lhs": given[:1], "copy_rhs": given[1:]}.get(op, given)
    operands = tuple(Operand(_tensor(array), side) for array, side in used)
    operator = "copy" if len(used) == 1 else op
    _check_choice(name, "operator", operator, builtin.OPERATORS)
    for operand in operands:
        _check_table(name, index, etype, operand)
    message = builtin.message_of(operator, *operands)
    return message if index.num_edges(etype) and message.shape.numel() else None


def _for_side(index: Any, etype: int, side: int) -> int:
    """Which of a heterograph's tables a relation reads."""
    return etype if side == EDGE else index.metagraph.find_edge(etype)[side]


def _sddmm(index: Any, op: str, left: Any, right: Any, out: Any, *targets: int) -> None:
    _sddmm_of(index, 0, op, (left, right), out, targets)


def _sddmm_hetero(index: Any, op: str, lefts: Any, rights: Any, outs: Any, *targets: int) -> None:
    for etype, out in enumerate(outs):
        tables = zip((lefts, rights), targets)
        arrays = [each[_for_side(index, etype, _SIDES[target])] for each, target in tables]
        _sddmm_of(index, etype, op, arrays, out, targets)


def _sddmm_of(index: Any, etype: int, op: str, arrays: Any, out: Any, targets: Any) -> None:
    given = zip(arrays, (_SIDES[target] for target in targets))
    message = _message("gsddmm", index, etype, op, *given)
    if message is not None:
        builtin.fill_per_edge(edges_of(index, etype), message, out.tensor())


def _spmm(index: Any, op: str, reduce: str, u: Any, e: Any, out: Any, *winners: Any) -> None:
    _check_choice("gspmm", "reducer", reduce, _REDUCERS)
    message = _message("gspmm", index, 0, op, (u, SOURCE), (e, EDGE))
    if message is None:
        return
    job = edges_of(index, 0), out.shape[0], message
    if reduce == "sum":
        out.tensor().copy_(builtin.summed(*job))
        return
    best, rows = builtin.extremes_and_rows(*job, reduce == "max")
    out.tensor().copy_(best)
    for (_, side), found in zip(message.operands, rows):
        winners[side == EDGE].tensor().copy_(found.clamp(min=0))


def _spmm_hetero(index: Any, op: str, reduce: str, us: Any, es: Any, outs: Any, *rest: Any) -> None:
    """`rest` has the winning nodes and edges, and then their types, for each type of target."""
    _check_choice("gspmm", "reducer", reduce, _REDUCERS)
    winners, types = rest[:2], rest[2:]
    if reduce != "sum":
        for arrays, start in (
            (outs, builtin.loser(reduce == "max")),
            *((each, -1) for each in types),
        ):
            for array in filter(None, arrays):
                array.tensor().fill_(start)
    for etype, e in enumerate(es):
        source, target = index.metagraph.find_edge(etype)
        message = _message("gspmm", index, etype, op, (us[source], SOURCE), (e, EDGE))
        if message is None:
            continue
        out = outs[target].tensor()
        job = edges_of(index, etype), len(out), message
        if reduce == "sum":
            out += builtin.summed(*job)
            continue
        best, rows = builtin.extremes_and_rows(*job, reduce == "max")
        wins = best > out if reduce == "max" else best < out
        out.copy_(torch.where(wins, best, out))
        for (_, side), found in zip(message.operands, rows):
            held = winners[side == EDGE][target].tensor()
            held.copy_(torch.where(wins, found, held))
            types[side == EDGE][target].tensor().masked_fill_(wins, _for_side(index, etype, side))


def _extremes_gradient(
    index: Any, op: str, grads: Any, winners: Any, types: Any, outs: Any
) -> None:
    """`index` is the reversed graph."""
    _check_choice("gspmm", "operator", op, ("copy_lhs", "copy_rhs"))
    ends = [index.metagraph.find_edge(etype) for etype in range(index.number_of_etypes())]
    pairs = [
        (target, source if op == "copy_lhs" else etype)
        for etype, (target, source) in enumerate(ends)
    ]
    for target, owner in dict.fromkeys(pairs):
        out = outs[owner].tensor()
        if out.numel() > 0:
            grad = grads[target].tensor()
            others = types[target].tensor().view(grad.shape) != owner
            rows = winners[target].tensor().view(grad.shape).long().masked_fill(others, 0)
            out.scatter_add_(0, rows, grad.masked_fill(others, 0))


def _tensors_together(name: str, **arrays: Any) -> list[Tensor]:
    named = [(argument, _tensor(array)) for argument, array in arrays.items()]
    for argument, tensor in named:
        if tensor.device != named[0][1].device:
            refuse_mixed(name, (named[0][0], named[0][1].device), (argument, tensor.device))
    _check_floats(name, *named[0])
    return [tensor for _, tensor in named]


def _segment_reduce(reduce: str, rows: Any, offsets: Any, out: Any, winners: Any) -> None:
    values, ptr = _tensors_together("segment_reduce", value=rows, seglen=offsets)
    _check_choice("segment_reduce", "reducer", reduce, _REDUCERS)
    if len(out) == 0 or (len(values) == 0 and reduce == "sum"):
        return
    if len(values) == 0:
        out.tensor().fill_(builtin.loser(reduce == "max"))
        winners.tensor().fill_(-1)
        return
    job = values.reshape(len(values), -1).contiguous(), ptr.long().contiguous()
    if reduce == "sum":
        out.tensor().copy_(builtin.segment_sums(*job).view(out.shape))
        return
    for array, found in zip((out, winners), builtin.segment_extremes(*job, reduce == "max")):
        array.tensor().copy_(found.view(out.shape))


def _segment_extremes_gradient(grad: Any, winners: Any, out: Any) -> None:
    if len(out) > 0:
        rows = winners.tensor().long()
        out.tensor().scatter_add_(0, rows.clamp(min=0), grad.tensor().masked_fill(rows < 0, 0))


def _scatter_add(rows: Any, ids: Any, out: Any) -> None:
    values, index = _tensors_together("scatter_add", x=rows, idx=ids)
    check_ids(site("scatter_add"), "idx", index, out.shape[0], "rows")
    totals = builtin.widened(out.tensor()).index_add(0, index, builtin.widened(values))
    out.tensor().copy_(totals)


def edge_softmax(index: Any, logits: Tensor, norm_by: str) -> Tensor:
    """With a gradient of its own: DGL's for the CPU is a C function."""
    _check_table("edge_softmax", index, 0, Operand(logits, EDGE))
    if logits.numel() == 0:
        return logits.clone()
    edges = edges_of(index, 0)
    side = SOURCE if norm_by == "src" else TARGET
    grouped = edges.reversed() if side == SOURCE else edges
    shares = attention.softmax(grouped, counts_of(index, 0)[side], builtin.widened(logits))
    return shares.to(logits.dtype)


KERNELS: dict[str, Callable[..., None]] = {
    "_CAPI_DGLKernelSpMM": _spmm,
    "_CAPI_DGLKernelSpMMHetero": _spmm_hetero,
    "_CAPI_DGLKernelSDDMM": _sddmm,
    "_CAPI_DGLKernelSDDMMHetero": _sddmm_hetero,
    "_CAPI_DGLKernelUpdateGradMinMaxHetero": _extremes_gradient,
    "_CAPI_DGLKernelSegmentReduce": _segment_reduce,
    "_CAPI_DGLKernelBwdSegmentCmp": _segment_extremes_gradient,
    "_CAPI_DGLKernelScatterAdd": _scatter_add,
}
