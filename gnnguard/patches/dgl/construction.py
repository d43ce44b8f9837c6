"""Graphs built from ids or pointers that DGL does not look at until a kernel crashes on them."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards import values
from ...guards.indices import check_ids, check_pointers, warn_of_range
from ...guards.mode import readable
from ..expect import expect_refusal
from ._errors import dgl_site

PATCH = Patch(__name__)
_SITE = dgl_site(PATCH, "building a graph")


@PATCH.wraps("dgl.utils:graphdata2tensors")
def _graph_data(call: Callable[..., Any], data: Any, idtype: Any, **rest: Any) -> Any:
    if not isinstance(data, tuple) or len(data) != 2 or not rest.get("infer_node_count", True):
        return call(data, idtype, **rest)  # the last is how callers opt out of checks
    layout, arrays = data if isinstance(data[0], str) else ("coo", data)
    tensors = [a if isinstance(a, Tensor) else _as_ids(a) for a in arrays]
    if all(map(readable, tensors)) and all(values.is_integer(t) or t.numel() == 0 for t in tensors):
        _check(layout, tensors, 2**31 - 1 if idtype == torch.int32 else None)
    return call(data, idtype, **rest)


def _as_ids(given: Any) -> Any:
    try:
        return torch.as_tensor(given).long()
    except (TypeError, ValueError, RuntimeError):  # upstream says what it cannot convert
        return None


def _check(layout: str, arrays: list[Tensor], limit: int | None) -> None:
    if layout == "coo" and len(arrays) == 2:
        lengths = [array.numel() for array in arrays]
        if any(array.dim() > 1 for array in arrays) or (
            lengths[0] != lengths[1] and 1 not in lengths
        ):
            shapes = " and ".join(str(list(array.shape)) for array in arrays)
            _SITE.refuse(
                f"data has ids of shapes {shapes}",
                "Give one source and one target per edge",
                kind="wrong shape",
                value=shapes,
            )
        for row, ids in enumerate(arrays):
            check_ids(_SITE, f"data[{row}]", ids, limit)
    elif layout in ("csr", "csc") and len(arrays) == 3:
        ptr, ids, edge_ids = arrays
        check_pointers(_SITE, "data: indptr", ptr, len(ids), whole=True)
        check_ids(_SITE, "data: indices", ids, limit)
        if len(edge_ids) not in (0, len(ids)):
            _SITE.refuse(
                f"data has {len(edge_ids)} edge ids for {len(ids)} edges",
                "Give all or none",
                kind="lengths disagree",
                value=len(edge_ids),
            )
        check_ids(_SITE, "data: edge ids", edge_ids, None, "edges")
        if (edge_ids >= len(ids)).any():
            effect = "is beyond the edge features"
            warn_of_range(
                _SITE, "data: edge ids", edge_ids, edge_ids >= len(ids), len(ids), "edges", effect
            )


@PATCH.wraps("dgl:DGLHeteroGraph.add_edges")
def _add_edges(call: Callable[..., None], self: Any, u: Any, v: Any, **rest: Any) -> None:
    for name, given in (("u", u), ("v", v)):
        ids = given if isinstance(given, Tensor) else _as_ids(given)
        if readable(ids):
            check_ids(dgl_site(PATCH, "add_edges"), name, ids, None)
    call(self, u, v, **rest)


@PATCH.wraps("dgl.heterograph:combine_frames")
def _merge_features(call: Callable[..., Any], frames: Any, ids: Any, col_names: Any) -> Any:
    """to_homogeneous takes the features' types from the first frame with rows, if there is one."""
    chosen = [frames[i] for i in ids]
    if not chosen or any(frame.num_rows for frame in chosen):
        return call(frames, ids, col_names)
    names = chosen[0].keys() if col_names is None else col_names
    shared = {name: chosen[0][name] for name in names if all(name in frame for frame in chosen)}
    return dgl.frame.Frame(shared) if shared else None


def reproduce() -> None:
    expect_refusal("data", lambda: dgl.graph(([0], [-1]), num_nodes=2), "node -1 is accepted")
