"""Functions on edge lists. Each is held only to the bounds that it relies on."""

from __future__ import annotations

from typing import Any, Callable, Dict

import torch
from torch import Tensor

from ...core.errors import GuardError
from ...core.patch import Patch
from ...core.site import Site
from ...guards import bounds, indices, memo, values
from ...guards.calls import is_trusted, one_call_on
from ...guards.failures import BAD_INPUT, checked_call, explain
from ...guards.groups import is_sorted
from ...guards.indices import Sizes, check_ids, check_pointers, checked_edge_index
from ...guards.mode import on_cpu, readable, worth_a_look
from ..expect import expect, expect_refusal
from ._edge_order import in_order

PATCH = Patch(__name__)
Call = Callable[..., Any]
Arguments = Dict[str, Any]
Rule = Callable[[Site, Call, Tensor, Arguments], Any]


def _needs_no_bound(site: Site, call: Call, edge_index: Tensor, arguments: Arguments) -> Any:
    return call(edge_index=edge_index, **arguments)


def _counts_ids(site: Site, call: Call, edge_index: Tensor, arguments: Arguments) -> Any:
    result = call(edge_index=edge_index, **arguments)
    indices.warn_of_edge_range(site, edge_index, _sizes(arguments), "is counted as a node")
    return result


def _trusts_ids(site: Site, call: Call, edge_index: Tensor, arguments: Arguments) -> Any:
    indices.check_edge_range(site, edge_index, _sizes(arguments))
    if site.name == "to_dense_adj" and type(edge_index) is Tensor and values.is_integer(edge_index):
        edge_index = edge_index.long()  # it computes each cell's number in the ids' type
    return call(edge_index=edge_index, **arguments)


def _scatters(site: Site, call: Call, edge_index: Tensor, arguments: Arguments) -> Any:
    """torch checks these ids itself on the CPU. Self-loops may be dropped before."""
    sizes = _sizes(arguments)

    def links() -> Tensor:
        return edge_index[0] != edge_index[1]

    def fatal() -> Tensor:
        bad = indices.past_either_end(edge_index, sizes) & links()
        if site.name == "get_laplacian" and arguments["normalization"] != "sym":
            bad[1] = False  # the targets are only copied
        return bad

    if not on_cpu(edge_index):
        indices.check_edge_range(site, edge_index, sizes, matters=fatal)
    result = call(edge_index=edge_index, **arguments)
    indices.warn_of_edge_range(site, edge_index, sizes, "stays in the result", matters=links)
    if readable(arguments.get("edge_weight")):
        _check_degrees(site, arguments["edge_weight"], result)
    return result


def _indexes(site: Site, call: Call, edge_index: Tensor, arguments: Arguments) -> Any:
    sizes = (None, None) if on_cpu(edge_index) else _sizes(arguments)
    if not on_cpu(edge_index):
        selects = site.name == "k_hop_subgraph"  # index_select takes no negative id
        fatal = None if selects else lambda: indices.past_either_end(edge_index, sizes)
        indices.check_edge_range(site, edge_index, sizes, matters=fatal)
        _check_subset(site, arguments)
    result = call(edge_index=edge_index, **arguments)
    indices.warn_of_edge_range(site, edge_index, sizes, indices.FROM_THE_END)
    return result


def _indexes_by_loops(site: Site, call: Call, edge_index: Tensor, arguments: Arguments) -> Any:
    if site.name != "get_self_loop_attr" and arguments["edge_attr"] is None:
        return call(edge_index=edge_index, **arguments)
    sizes = (None, None) if on_cpu(edge_index) else _sizes(arguments)

    def loops() -> Tensor:
        return edge_index[0] == edge_index[1]

    if not on_cpu(edge_index):
        indices.check_edge_range(
            site,
            edge_index,
            sizes,
            matters=lambda: indices.past_either_end(edge_index, sizes) & loops(),
        )
    result = call(edge_index=edge_index, **arguments)
    indices.warn_of_edge_range(site, edge_index, sizes, indices.FROM_THE_END, matters=loops)
    return result


def _orders(site: Site, call: Call, edge_index: Tensor, arguments: Arguments) -> Any:
    given = arguments["edge_attr"]
    edges = edge_index.size(1)
    permuted = isinstance(given, Tensor) and given.dim() > 0 and not arguments.get("is_sorted")
    if permuted and len(given) < edges:
        _check_lengths(site, edge_index, arguments)
    result = in_order(site, call, edge_index, arguments)
    if permuted and len(given) > edges:
        site.warn(
            "edge_attr",
            f"has {len(given)} rows for {edges} edges, so it is cut short",
            "Give one row per edge",
        )
    return result


_RULES: dict[Rule, tuple[str, ...]] = {
    _needs_no_bound: (
        *("add_self_loops", "remove_self_loops", "segregate_self_loops", "contains_self_loops"),
        *("to_undirected", "to_scipy_sparse_matrix"),  # checked by coalesce, and by SciPy
    ),
    _counts_ids: ("contains_isolated_nodes",),
    _trusts_ids: (
        "to_torch_coo_tensor",
        "to_torch_csr_tensor",
        "to_torch_csc_tensor",
        "to_dense_adj",
        "get_ppr",
    ),
    _scatters: ("get_laplacian", "normalized_cut"),
    _indexes: (
        "subgraph",
        "bipartite_subgraph",
        "k_hop_subgraph",
        "remove_isolated_nodes",
        "homophily",
    ),
    _indexes_by_loops: ("add_remaining_self_loops", "get_self_loop_attr"),
    _orders: ("coalesce", "sort_edge_index"),
}


_CHANGE_LOOPS = {"add_self_loops", "add_remaining_self_loops", "remove_self_loops"}


def _pass_bounds_on(given: Tensor, derived: Any, count: Any) -> None:
    """Layers change the self-loops in every call. The new list's ids then need no sync."""
    counts = count if isinstance(count, (tuple, list)) else (count,)
    plain = type(given) is type(derived) is Tensor and given.dtype is derived.dtype is torch.long
    if plain and len(given) == 2 and (count is None or all(isinstance(n, int) for n in counts)):
        bounds.pass_on(given, derived, min(counts))


def _guarded(name: str, rule: Rule) -> Call:
    site = PATCH.site(name)

    def guarded(call: Call, edge_index: Any, **rest: Any) -> Any:
        if not readable(edge_index):
            return call(edge_index=edge_index, **rest)
        has_edges = indices.is_edge_list(edge_index)
        try:
            with one_call_on(edge_index):
                result = (rule if has_edges else _needs_no_bound)(site, call, edge_index, rest)
        except BAD_INPUT as error:
            if isinstance(error, GuardError) or not indices.is_sloppy_empty(edge_index):
                explain(error, lambda: _check_everything(site, edge_index, rest))
                raise
            return call(edge_index=checked_edge_index(site, edge_index, (None, None)), **rest)
        if has_edges and edge_index.size(1) == 2 < edge_index.size(0):
            indices.report_transposed(site, edge_index)
        if has_edges and name in _CHANGE_LOOPS and not on_cpu(edge_index):
            _pass_bounds_on(edge_index, result[0], rest.get("num_nodes", 0))
        return result

    return guarded


for _rule, _names in _RULES.items():
    for _name in _names:
        PATCH.wraps(f"torch_geometric.utils:{_name}", since="2.4" if _name == "get_ppr" else None)(
            _guarded(_name, _rule)
        )
PATCH.wraps("torch_geometric.nn.conv.gcn_conv:gcn_norm")(_guarded("gcn_norm", _scatters))


def _sizes(arguments: Arguments) -> Sizes:
    size = arguments.get("num_nodes", arguments.get("size"))
    per_node = arguments.get("y", arguments.get("batch"))
    size = len(per_node) if size is None and isinstance(per_node, Tensor) else size
    counts = size if isinstance(size, (tuple, list)) else (size, size)
    subset: Any = arguments.get("subset")
    rows, columns = (
        len(mask)
        if getattr(mask, "dtype", None) is torch.bool
        else None
        if count is None
        else int(count)
        for count, mask in zip(
            counts, subset if "size" in arguments and subset else (subset, subset)
        )
    )
    return rows, columns


def _check_everything(site: Site, edge_index: Tensor, arguments: Arguments) -> None:
    if edge_index.numel() > 0:
        whole = indices.is_edge_list(edge_index) and values.is_whole(edge_index)
        if whole and edge_index.size(1) != 2:
            indices.check_edge_range(site, edge_index, _sizes(arguments))
        checked_edge_index(site, edge_index, _sizes(arguments))
    _check_subset(site, arguments)
    _check_lengths(site, edge_index, arguments)


def _check_subset(site: Site, arguments: Arguments) -> None:
    count = _sizes(arguments)[0]
    for key in ("subset", "node_idx"):
        nodes: Any = arguments.get(key)
        listed = isinstance(nodes, Tensor) and nodes.dtype == torch.long and nodes.numel() > 0
        if listed and count is not None and not indices.in_range(nodes, (count,)):
            beyond = (nodes >= count) | (nodes < -count)
            if beyond.any():
                indices.refuse_range(site, key, nodes, beyond, count, "nodes")


def _check_lengths(site: Site, edge_index: Tensor, arguments: Arguments) -> None:
    for key in ("edge_attr", "edge_weight"):
        given = arguments.get(key)
        if isinstance(given, Tensor) and given.dim() > 0 and len(given) != edge_index.size(-1):
            problem = f"{key} has {len(given)} rows and edge_index has {edge_index.size(-1)} edges"
            site.indexing.refuse(
                problem, "Give one row per edge", kind="lengths disagree", value=len(given)
            )


def _check_degrees(site: Site, weights: Tensor, result: Any) -> None:
    """Weights that are NaN already pass: a gradient scaler expects to see and skip such steps."""
    if weights.requires_grad and not worth_a_look(weights):  # learned ones are new in every step
        return
    if weights.numel() == 0 or memo.holds(
        weights, values.NOT_NEGATIVE, lambda: not values.extremes(weights)[0] < 0
    ):
        return
    if result[1].isnan().any() and weights.isfinite().all():
        site.refuse(
            f"{values.first('edge_weight', weights, weights < 0)}, and a node's weights add up to "
            "less than 0, whose square root is NaN",
            "Make the weights non-negative, or turn the normalisation off",
            kind="bad value",
            value=values.first_value(weights, weights < 0),
        )


@PATCH.wraps("torch_geometric.utils.sparse:index2ptr")
def _compress(call: Callable[..., Tensor], index: Tensor, size: Any) -> Tensor:
    if readable(index) and index.dim() == 1 and len(index) > 0 and values.is_integer(index):
        site = PATCH.site("index2ptr")
        count = None if size is None else int(size)
        if not indices.in_range(index, (count,)):
            if count is None or not indices.in_range(index, (count + 1,)):
                check_ids(site, "index", index, count, "groups")
            beyond = indices.outside(index, count)
            indices.warn_of_range(site, "index", index, beyond, count, "groups", "is left out")
        if not is_trusted(index) and not is_sorted(index):  # a layer sorts what it derives
            drops = torch.cat([index[:1] < index[:1], index[1:] < index[:-1]])
            problem = f"index is not sorted: {values.first('index', index, drops)}"
            site.refuse(
                problem,
                "Sort it; for a loader's edge_index, pass is_sorted=False",
                kind="not sorted",
                value=values.first_value(index, drops),
            )
        index = index.contiguous()  # torch's kernel ignores strides
    return call(index, size)


@PATCH.wraps("torch_geometric.utils.sparse:ptr2index")
def _expand(call: Callable[..., Tensor], ptr: Tensor, **rest: Any) -> Tensor:
    if not readable(ptr):
        return call(ptr, **rest)
    return checked_call(
        ptr,
        lambda: check_pointers(PATCH.site("ptr2index"), "ptr", ptr, 2**62),
        lambda: call(ptr, **rest),
    )


@PATCH.wraps("torch_geometric.sampler.utils:to_csc")
def _for_sampling(call: Callable[..., Any], data: Any, **rest: Any) -> Any:
    edge_index: Any = getattr(data, "edge_index", None)
    if readable(edge_index) and not hasattr(data, "adj") and not hasattr(data, "adj_t"):
        checked_edge_index(PATCH.site("NeighborLoader"), edge_index, data.size())
    return call(data, **rest)


def reproduce() -> None:
    from torch_geometric.utils import coalesce, to_undirected

    edges = torch.tensor([[0, 30_000, 99_999], [1, 7, 3]], dtype=torch.int32)
    expect(torch.equal(coalesce(edges), edges), "coalesce drops or reorders distinct int32 edges")
    beyond = torch.tensor([[0, 1], [3, 0]])
    expect_refusal("edge_index", lambda: to_undirected(beyond, num_nodes=3), "an edge is lost")
