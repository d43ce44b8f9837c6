"""Sums of edge features on a graph that was built from CSR or CSC arrays without edge ids."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch

from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("gspmm")


@PATCH.wraps("dgl.backend.pytorch.sparse:_gspmm")
def _kernel(call: Callable[..., Any], **arguments: Any) -> Any:
    try:
        return call(**arguments)
    except dgl.DGLError as error:
        if "notnull: edges" not in str(error) or not dgl.is_libxsmm_enabled():
            raise
    _SITE.stepped_in("libxsmm's kernel needs edge ids")
    # Another thread may get DGL's plain kernel meanwhile, which is right too.
    dgl.use_libxsmm(False)
    try:
        return call(**arguments)
    finally:
        dgl.use_libxsmm(True)


def reproduce() -> None:
    graph = dgl.graph(("csc", ([0, 0, 2], [0, 1], [])))
    sums = dgl.ops.copy_e_sum(graph, torch.tensor([[1.0], [2.0]])).flatten().tolist()
    expect(sums == [0, 3], f"the sums are {sums}")
