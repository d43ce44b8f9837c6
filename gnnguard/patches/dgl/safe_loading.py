"""torch.load of DGL graphs under weights_only=True."""

from __future__ import annotations

import pickle
import sys
from typing import Any, Callable

import dgl
import torch
from dgl import frame, heterograph_index

from ...core import hooks
from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..safe_arrays import NUMPY_DATA
from ..safe_loading import allow, reloaded
from .old_pickles import FrameRef

PATCH = Patch(__name__)
_OF_OLD_RELEASES = [
    (dgl.DGLGraph, "dgl.heterograph.DGLHeteroGraph"),
    (dgl.DGLGraph, "dgl.graph.DGLGraph"),
    (dgl.DGLGraph, "dgl.batched_heterograph.BatchedDGLHeteroGraph"),
    (FrameRef, "dgl.frame.FrameRef"),
    (dgl.utils.Index, "dgl.utils.Index"),
    dgl.utils.Index,
    dgl.ndarray.SparseMatrix,
    slice,
]


@PATCH.installs
def _install(ledger: Ledger) -> None:
    graphs = [dgl.DGLGraph, sys.modules["dgl.heterograph"].DGLBlock, dgl.graph_index.GraphIndex]
    indices = [heterograph_index.HeteroGraphIndex, heterograph_index.HeteroPickleStates]
    frames = [frame.Frame, frame.Column, frame.Scheme, frame.Scheme._reconstruct_scheme]
    functions = [dgl._ffi.object._new_object, dgl.init.zero_initializer]
    allow(ledger, [*graphs, *indices, *frames, *functions, (_scheme_builder, "builtins.getattr")])
    allow(ledger, [*_OF_OLD_RELEASES, *NUMPY_DATA])

    def allow_graphbolt(graphbolt: Any) -> None:
        from ...standins.graphbolt.graph import Graph

        version_1 = Graph, "gnnguard.standins.graphbolt.graph.Graph"
        allow(ledger, [graphbolt.FusedCSCSamplingGraph, Graph, version_1])

    def after_import(proceed: Callable[[], None], graphbolt: Any) -> None:
        proceed()
        allow_graphbolt(graphbolt)

    if "dgl.graphbolt" in sys.modules:
        allow_graphbolt(sys.modules["dgl.graphbolt"])
    else:  # DGL 2.4 does not import it
        hooks.intercept(ledger, "dgl.graphbolt", after_import)


def _scheme_builder(owner: Any, name: str) -> Any:
    """Saved graphs reach one method through getattr, which must not be allowed in general."""
    wanted = owner is frame.Scheme and name == "_reconstruct_scheme"
    if not wanted and getattr not in torch.serialization.get_safe_globals():
        raise pickle.UnpicklingError(f"Unsupported global: GLOBAL getattr, asked for {name!r}")
    return getattr(owner, name)


def reproduce() -> None:
    graph = dgl.graph(([0], [1]))
    graph.ndata["x"] = torch.ones(2)
    expect(reloaded(graph).ndata["x"].tolist() == [1, 1], "the features changed")
