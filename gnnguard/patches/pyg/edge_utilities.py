"""Functions on edge lists: ids out of range, wrong shapes, and int32 ids that overflow."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards import values
from ...guards.groups import is_sorted
from ...guards.indices import Sizes, check_ids, check_pointers, checked_edge_index, vouched
from ...guards.mode import readable
from .._expect import expect, expect_refusal

PATCH = Patch(__name__)
_UTILS = "torch_geometric.utils"
_GCN_NORM = "torch_geometric.nn.conv.gcn_conv:gcn_norm"
# These compute row * num_nodes + col in the ids' own type.
_KEYED = ("coalesce", "sort_edge_index", "to_dense_adj")
_IN_RANGE = (
    *_KEYED,
    *("to_undirected", "is_undirected", "add_remaining_self_loops", "get_self_loop_attr"),
    *("contains_isolated_nodes", "remove_isolated_nodes", "normalized_cut", "get_ppr"),
    *("subgraph", "bipartite_subgraph", "k_hop_subgraph", "get_laplacian", "homophily"),
    *("dropout_adj", "dropout_node", "add_random_edge", "unbatch_edge_index"),
    *(
        "to_scipy_sparse_matrix",
        "to_torch_coo_tensor",
        "to_torch_csr_tensor",
        "to_torch_csc_tensor",
    ),
)
# PyG's bipartite layers pass these the smaller side as num_nodes, so only the shape is checked.
_WELL_SHAPED = (
    "add_self_loops",
    "remove_self_loops",
    "segregate_self_loops",
    "contains_self_loops",
)


def _guarded(name: str) -> Callable[..., Any]:
    entry = PATCH.entry(name)

    def guarded(call: Callable[..., Any], edge_index: Any, **rest: Any) -> Any:
        if not readable(edge_index) or _is_vouched_for(edge_index, rest):
            return call(edge_index=edge_index, **rest)
        if name in _WELL_SHAPED:
            if edge_index.dim() != 2 or len(edge_index) != 2:
                edge_index = checked_edge_index(entry, edge_index, (None, None))
            return call(edge_index=edge_index, **rest)

        sizes = _sizes(rest)
        edge_index = checked_edge_index(entry, edge_index, sizes)
        _check_companions(name, edge_index, sizes, rest)
        narrow = name in _KEYED and edge_index.dtype != torch.long and edge_index.numel() > 0
        if narrow and type(edge_index) is Tensor:
            result = call(edge_index=edge_index.long(), **rest)
            if isinstance(result, tuple):
                return (result[0].to(edge_index.dtype), *result[1:])
            return result if name == "to_dense_adj" else result.to(edge_index.dtype)
        result = call(edge_index=edge_index, **rest)
        if name in ("gcn_norm", "get_laplacian") and readable(rest["edge_weight"]):
            _check_degrees(name, rest["edge_weight"], result)
        return result

    return guarded


def _is_vouched_for(edge_index: Tensor, arguments: dict[str, Any]) -> bool:
    """Whether the running layer has checked all that there is to check."""
    return (
        edge_index is vouched.edge_index
        and edge_index.dtype == torch.long
        and arguments.get("edge_weight", arguments.get("edge_attr")) is None
        and vouched.sizes == (arguments.get("num_nodes"),) * 2
    )


def _sizes(arguments: dict[str, Any]) -> Sizes:
    size = arguments.get("num_nodes", arguments.get("size"))
    subset = arguments.get("subset")
    if size is None and isinstance(subset, Tensor) and subset.dtype == torch.bool:
        size = len(subset)
    for per_node in (arguments.get("batch"), arguments.get("y")):
        size = len(per_node) if size is None and isinstance(per_node, Tensor) else size
    pair = size if isinstance(size, (tuple, list)) else (size, size)
    rows, columns = (None if count is None else int(count) for count in pair[:2])
    return rows, columns


def _check_companions(
    name: str, edge_index: Tensor, sizes: Sizes, arguments: dict[str, Any]
) -> None:
    entry, edges = PATCH.entry(name), edge_index.size(1)
    for key in ("subset", "node_idx"):
        nodes = arguments.get(key)
        if isinstance(nodes, Tensor) and nodes.dtype == torch.long:
            check_ids(entry, key, nodes, sizes[0])
    # Indexing by a permutation would silently cut longer attributes short.
    for key in ("edge_attr", "edge_weight"):
        given = arguments.get(key)
        if isinstance(given, Tensor) and given.dim() > 0 and len(given) != edges:
            entry.refuse(
                f"{key} has {len(given)} rows and edge_index has {edges} edges",
                "Give one row per edge",
            )


def _check_degrees(name: str, weights: Tensor, result: Any) -> None:
    """Weights that are NaN already pass: a gradient scaler expects to see and skip such steps."""

    def harmless() -> bool:
        return not values.extremes(weights)[0] < 0 or not result[1].isnan().any()

    if weights.numel() == 0 or values.holds(weights, name, harmless):
        return
    if weights.isfinite().all():
        PATCH.entry(name).refuse(
            f"{values.first('edge_weight', weights, weights < 0)}, and a node's weights add up to "
            "less than 0, whose square root is NaN",
            "Make the weights non-negative, or turn the normalisation off",
        )


for _name in (*_IN_RANGE, *_WELL_SHAPED):
    PATCH.wraps(f"{_UTILS}:{_name}", optional=True)(_guarded(_name))
PATCH.wraps(_GCN_NORM)(_guarded("gcn_norm"))


@PATCH.wraps("torch_geometric.utils.sparse:index2ptr")
def _compress(call: Callable[..., Tensor], index: Tensor, size: Any) -> Tensor:
    if readable(index) and index.dim() == 1:
        entry = PATCH.entry("index2ptr")
        check_ids(entry, "index", index, size, "groups")
        if not is_sorted(index):
            drops = torch.cat([index[:1] < index[:1], index[1:] < index[:-1]])
            problem = f"index is not sorted: {values.first('index', index, drops)}"
            entry.refuse(problem, "Sort it; for a loader's edge_index, pass is_sorted=False")
    return call(index, size)


@PATCH.wraps("torch_geometric.utils.sparse:ptr2index")
def _expand(call: Callable[..., Tensor], ptr: Tensor, **rest: Any) -> Tensor:
    if readable(ptr):
        check_pointers(PATCH.entry("ptr2index"), "ptr", ptr, 2**62)
    return call(ptr, **rest)


@PATCH.wraps("torch_geometric.sampler.utils:to_csc")
def _for_sampling(call: Callable[..., Any], data: Any, **rest: Any) -> Any:
    edge_index: Any = getattr(data, "edge_index", None)
    if readable(edge_index) and not hasattr(data, "adj") and not hasattr(data, "adj_t"):
        checked_edge_index(PATCH.entry("NeighborLoader"), edge_index, data.size())
    return call(data, **rest)


def reproduce() -> None:
    from torch_geometric.utils import coalesce, to_undirected

    edges = torch.tensor([[0, 30_000, 99_999], [1, 7, 3]], dtype=torch.int32)
    expect(torch.equal(coalesce(edges), edges), "coalesce drops or reorders distinct int32 edges")
    expect_refusal(
        "edge_index", lambda: to_undirected(edges, num_nodes=9), "node 30000 of 9 is accepted"
    )
