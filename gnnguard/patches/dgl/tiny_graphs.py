"""DGL's transforms on graphs of no, one or two nodes, and on nodes without edges."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import numpy
import torch
from torch import Tensor

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
_FUNCTIONAL = "dgl.transforms.functional"


def _step_in(call: Callable[..., Any]) -> None:
    PATCH.site(call.__qualname__).stepped_in("upstream fails on so small a graph")


@PATCH.wraps(f"{_FUNCTIONAL}:rcmk_perm")
def _order(call: Callable[..., Any], g: Any) -> Any:
    return call(g) if g.num_nodes() > 0 else numpy.zeros(0, int)


@PATCH.wraps("dgl:metis_partition_assignment")
def _partition(call: Callable[..., Any], g: Any, **rest: Any) -> Any:
    """METIS divides by the number of nodes, which ends the process."""
    if g.num_nodes() > 0:
        return call(g, **rest)
    _step_in(call)
    return torch.zeros(0, dtype=torch.long)


@PATCH.wraps("dgl:sort_csr_by_tag", "dgl:sort_csc_by_tag")
def _sort(call: Callable[..., Any], g: Any, tag: Tensor, tag_offset_name: str, **rest: Any) -> Any:
    if len(g.etypes) > 1 or g.num_edges() > 0:
        return call(g, tag, tag_offset_name, **rest)
    _step_in(call)
    graph = g.clone()
    by_source = call.__name__ == "sort_csr_by_tag"
    shape = g.num_src_nodes() if by_source else g.num_dst_nodes(), max([0, *tag.tolist()]) + 2
    offsets = torch.zeros(shape, dtype=g.idtype, device=g.device)
    (graph.srcdata if by_source else graph.dstdata)[tag_offset_name] = offsets
    return graph


@PATCH.wraps("dgl:from_networkx")
def _from_networkx(call: Callable[..., Any], nx_graph: Any, **rest: Any) -> Any:
    """Without rows a feature has no shape, and `dgl.batch` does not ask such a graph for it."""
    absent = [] if len(nx_graph) else ["node_attrs"]
    if rest["edge_attrs"] or rest["edge_id_attr_name"] is not None:
        absent += [] if any(nx_graph.adj.values()) else ["edge_attrs", "edge_id_attr_name"]
    return call(nx_graph, **{**rest, **dict.fromkeys(absent)})


@PATCH.wraps("dgl:laplacian_lambda_max", rebinds=["scipy"])
def _largest_eigenvalue(call: Callable[..., Any], g: Any) -> Any:
    scipy = globals_of(call)["scipy"]

    def eigs(matrix: Any, *args: Any, **options: Any) -> Any:
        if matrix.shape[0] > 2:
            return scipy.sparse.linalg.eigs(matrix, *args, **options)
        _step_in(call)
        # 2 bounds a normalised Laplacian's spectrum. ChebConv divides by this, so 0 will not do.
        return [max(numpy.linalg.eigvals(matrix.toarray()), key=abs, default=0) or 2.0]

    linalg = View(scipy.sparse.linalg, eigs=eigs)
    return with_globals(call, scipy=View(scipy, sparse=View(scipy.sparse, linalg=linalg)))(g)


@PATCH.wraps("dgl:random_walk_pe")
def _walk_encoding(call: Callable[..., Tensor], g: Any, k: int, eweight_name: Any) -> Tensor:
    """It squeezes a single weight to a scalar. A node's only edge is taken whatever it weighs."""
    if eweight_name is None or g.num_edges() != 1:
        return call(g, k, eweight_name)
    _step_in(call)
    return call(g, k, None) * bool(g.edata[eweight_name])


@PATCH.wraps("dgl:lap_pe")
def _laplacian_encoding(call: Callable[..., Any], g: Any, k: int, **rest: Any) -> Any:
    if g.num_nodes() > 0:
        return call(g, k, **rest)
    _step_in(call)
    encoding = torch.zeros(0, k)
    return (encoding, torch.full((k,), float("nan"))) if rest["return_eigval"] else encoding


@PATCH.wraps("dgl:shortest_dist")
def _paths(call: Callable[..., Any], g: Any, root: Any, return_paths: bool) -> Any:
    if g.num_nodes() > 0 or not return_paths:
        return call(g, root, return_paths)
    _step_in(call)
    distances = call(g, root, False)
    return distances, distances.new_zeros(0, 0, 0)


@PATCH.wraps("dgl:RowFeatNormalizer.row_normalize")
def _normalize(call: Callable[..., Tensor], self: Any, feat: Tensor) -> Tensor:
    return call(self, feat) if feat.numel() > 0 else feat


@PATCH.wraps("dgl:AddEdge.__call__", rebinds=["F"])
def _add_edges(call: Callable[..., Any], self: Any, g: Any) -> Any:
    def randint(*args: Any, low: int, high: int) -> Tensor:
        return dgl.backend.randint(*args, low=low, high=max(high, 1))  # none, from no nodes

    return with_globals(call, F=View(dgl.backend, randint=randint))(self, g)


@PATCH.wraps("dgl:SIGNDiffusion.rw", rebinds=["F"])
def _diffuse(call: Callable[..., Any], self: Any, g: Any) -> Any:
    """With weights, a node without edges gets 0 / 0, and passes that on. Without, it gets 0."""

    def divisors(totals: Tensor, shape: Any) -> Tensor:
        return totals.masked_fill(totals == 0, 1).reshape(shape)

    return with_globals(call, F=View(dgl.backend, reshape=divisors))(self, g)


def reproduce() -> None:
    graph = dgl.graph(([0], [1]))
    graph.ndata["feat"] = torch.ones(2, 1)
    graph.edata["w"] = torch.ones(1)
    diffuse = dgl.SIGNDiffusion(1, eweight_name="w", diffuse_op="rw")
    found = diffuse(graph).ndata["out_feat_1"].flatten().tolist()
    expect(found == [0, 1], f"one step along the edge from 0 to 1 gives {found}")
