"""PyG's layers with an edge list of the wrong device, dtype, shape or range.

On the CPU torch checks each id that a layer uses, so the layer goes first and a failure is
explained. On other devices a bad id would end the process, so the range is checked before.
"""

from __future__ import annotations

import inspect
from typing import Any, Callable, Iterator, NamedTuple

import torch
from torch import Tensor
from torch_geometric import nn

from ...core.errors import GuardWarning
from ...core.ledger import Ledger
from ...core.patch import Patch, upstream_function
from ...core.site import Site
from ...guards import indices, values
from ...guards.calls import one_call
from ...guards.failures import BAD_INPUT, explain
from ...guards.indices import Sizes
from ...guards.mode import eager, on_cpu, readable
from ...guards.sparse import check_matrix
from ..expect import expect_refusal
from ._layer_calls import trusting_its_own_ids, uses_given_edges

PATCH = Patch(__name__)
_EDGE_LISTS = ("edge_index", "pos_edge_index", "neg_edge_index", "hyperedge_index")
_PER_EDGE = ("edge_weight", "edge_attr", "edge_type")
# These build a sparse matrix from the edges.
_SPARSE_LAYERS = tuple(
    getattr(nn, name) for name in ("PANConv", "WLConv", "FusedGATConv") if hasattr(nn, name)
)
# These never scatter by the ids, so a negative one is harmless on any device.
_INDEXING_LAYERS = (nn.TopKPooling,)


class _EdgeList(NamedTuple):
    name: str
    edges: Tensor
    sizes: Sizes
    device: torch.device  # of the features


@PATCH.installs
def _install(ledger: Ledger) -> None:
    # Many layers index with the edges before they propagate, so `forward` is the place to check.
    packages = nn.conv, nn.pool
    classes = {
        value for package in packages for value in vars(package).values() if isinstance(value, type)
    }
    for forward in {upstream_function(vars(layer).get("forward")) for layer in classes}:
        if forward is not None:
            code = inspect.unwrap(forward).__code__
            takes_edges = {*_EDGE_LISTS, "edge_index_dict"} & set(
                code.co_varnames[: code.co_argcount]
            )
            if takes_edges and not code.co_flags & inspect.CO_VARARGS:  # those only pass them on
                ledger.wrap(forward, _pool if ".pool." in forward.__module__ else _forward)


def _forward(call: Callable[..., Any], self: Any, **arguments: Any) -> Any:
    if not eager():
        return call(self, **arguments)
    if _is_ordinary(self, arguments.get("edge_index")) or not uses_given_edges(self):
        return _explained(call, self, arguments)
    with one_call():
        if not _prepare(self, arguments):
            return _explained(call, self, arguments)
        with trusting_its_own_ids(self, arguments):
            return _explained(call, self, arguments)


def _explained(call: Callable[..., Any], self: Any, arguments: dict[str, Any]) -> Any:
    try:
        out = call(self, **arguments)
    except (*BAD_INPUT, GuardWarning) as error:  # a filter may raise the warning of an inner call
        if uses_given_edges(self):
            explain(error, lambda: _check_everything(self, arguments))
        raise
    if "edge_type" in arguments:
        unknown = _unknown_relations(self, arguments)
        if unknown is not None:
            effect = "is of no relation of the layer"
            types = arguments["edge_type"]
            indices.warn_of_range(
                _site(self), "edge_type", types, unknown, self.num_relations, "relations", effect
            )
    return out


def _pool(call: Callable[..., Any], self: Any, **arguments: Any) -> Any:
    """Pooling layers look ids up by indexing, which takes negative ones."""
    if not eager():
        return call(self, **arguments)
    with one_call():
        out = _forward(call, self, **arguments)
        for _, edges, sizes, _ in _edge_lists(self, arguments):
            # On a GPU, the check of these sizes is remembered, and another would cost a sync.
            if (
                readable(edges)
                and indices.is_edge_list(edges)
                and not indices.edges_in_range(edges, sizes)
            ):
                indices.warn_of_edge_range(_site(self), edges, (None, None), indices.FROM_THE_END)
    return out


def _site(layer: Any) -> Site:
    return PATCH.site(type(layer).__name__)


def _is_ordinary(layer: Any, edges: Any) -> bool:
    """Whether there is nothing to repair, and torch will catch a bad id."""
    return (
        type(edges) is Tensor
        and edges.dtype is torch.long
        and edges.shape[:-1] == (2,)
        and on_cpu(edges)
        and not _trusts_ids(type(layer))
    )


def _trusts_ids(kind: type) -> bool:
    """Whether a bad id would reach a kernel that does not check it, on the CPU too."""
    return PATCH.holds("cpu_trusts_ids") or issubclass(kind, _SPARSE_LAYERS)


def _prepare(layer: Any, arguments: dict[str, Any]) -> bool:
    """Repair the edge lists in `arguments`, and check the ids that torch would not.

    Returns whether all are on an accelerator, and have been held to the sizes of both sides.
    """
    site = _site(layer)
    check_matrix(site, "edge_index", arguments.get("edge_index"))
    bounded = []
    for name, edges, sizes, device in _edge_lists(layer, arguments):
        bounded.append(False)
        if indices.is_sloppy_empty(edges) and name in arguments:
            arguments[name] = indices.checked_edge_index(site, edges, sizes, name=name)
        elif edges.device != device:
            if "meta" in (edges.device.type, device.type):  # torch lets that pass
                indices.checked_edge_index(site, edges, sizes, device, name)
        elif readable(edges) and values.is_integer(edges) and edges.dim() == 2:
            if type(edges) is not Tensor or device.type != "cpu" or _trusts_ids(type(layer)):
                _check_ahead(layer, arguments, name, edges, sizes)
                bounded[-1] = device.type != "cpu" and _is_bound(
                    layer, arguments, name, edges, sizes
                )
            too_narrow = edges.dtype != torch.int32 or PATCH.holds("scatter_needs_int64")
            if too_narrow and type(edges) is Tensor and name in arguments:
                arguments[name] = edges.long()
        elif PATCH.holds("cpu_trusts_ids"):
            indices.checked_edge_index(site, edges, sizes, device, name)
    return bool(bounded) and all(bounded) and _node_types_fit(layer, arguments.get("node_type"))


def _is_bound(
    layer: Any, arguments: dict[str, Any], name: str, edges: Tensor, sizes: Sizes
) -> bool:
    """Whether ids below `sizes`, the most generous reading, are safe wherever it uses them."""
    if None in (sizes[:1] if name == "hyperedge_index" else sizes):
        return False
    if hasattr(layer, "conv_out") and sizes[0] != sizes[1]:  # DirGNNConv also flips the edges
        return False
    x = arguments.get("x")
    sides = x if isinstance(x, (tuple, list)) else (x, x)
    if not any(isinstance(side, Tensor) and side.dim() > 2 for side in sides):
        return True
    if len(sides) != 2 or not all(isinstance(side, Tensor) and side.dim() > 2 for side in sides):
        return False
    sources, targets = (side.size(getattr(layer, "node_dim", -2)) for side in sides)
    return indices.edges_in_range(edges, (sources, targets if sizes[1] is not None else None))


def _node_types_fit(layer: Any, types: Any) -> bool:
    """HEATConv sorts them, and turns the copy into pointers."""
    if types is None:
        return True
    count = getattr(getattr(layer, "hetero_lin", None), "num_types", None)
    usable = count is not None and readable(types) and values.is_integer(types)
    return usable and types.numel() > 0 and indices.in_range(types, (count,))


def _check_ahead(
    layer: Any, arguments: dict[str, Any], name: str, edges: Tensor, sizes: Sizes
) -> None:
    site = _site(layer)
    unknown = _unknown_relations(layer, arguments)
    if len(edges) != 2:
        indices.checked_edge_index(site, edges, sizes, name=name)
    if unknown is not None and not _skips_relations(layer):
        _check_relations(layer, arguments)

    def used() -> Tensor:
        if isinstance(layer, _INDEXING_LAYERS) and not _trusts_ids(type(layer)):
            return indices.past_either_end(edges, sizes)
        kept = (  # many layers drop self-loops before they index
            edges[0] != edges[1]
            if getattr(layer, "add_self_loops", False)
            else edges[0] == edges[0]
        )
        return kept if unknown is None or unknown.shape != kept.shape else kept & ~unknown

    indices.check_edge_range(site, edges, sizes, name, used)


def _skips_relations(layer: Any) -> bool:
    """RGCNConv loops over its relations. The other layers index their weights by `edge_type`."""
    names = {kind.__name__ for kind in type(layer).__mro__}
    return "RGCNConv" in names and "FastRGCNConv" not in names


def _unknown_relations(layer: Any, arguments: dict[str, Any]) -> Tensor | None:
    types: Any = arguments.get("edge_type")
    if not readable(types) or not values.is_integer(types) or types.numel() == 0:
        return None
    count = getattr(layer, "num_relations", None)
    return (
        None
        if count is None or indices.in_range(types, (count,))
        else indices.outside(types, count)
    )


def _check_relations(layer: Any, arguments: dict[str, Any]) -> None:
    if _unknown_relations(layer, arguments) is not None:
        indices.check_ids(
            _site(layer), "edge_type", arguments["edge_type"], layer.num_relations, "relations"
        )


def _check_everything(layer: Any, arguments: dict[str, Any]) -> None:
    for name, edges, sizes, device in _edge_lists(layer, arguments):
        if not indices.is_sloppy_empty(edges):
            indices.checked_edge_index(_site(layer), edges, sizes, device, name)
    _check_relations(layer, arguments)
    _check_lengths(_site(layer), arguments)


def _edge_lists(layer: Any, arguments: dict[str, Any]) -> Iterator[_EdgeList]:
    sides = [arguments[key] for key in ("x", "pos") if arguments.get(key) is not None]
    given = [(name, arguments[name], sides, layer) for name in _EDGE_LISTS if name in arguments]
    if "edge_index_dict" in arguments and "x_dict" in arguments:
        features = arguments["x_dict"]
        for relation, edges in arguments["edge_index_dict"].items():
            ends = features.get(relation[0]), features.get(relation[-1])
            given.append((f"edge_index_dict[{relation}]", edges, [ends], None))
    for name, edges, sides, reader in given:
        if not isinstance(edges, Tensor) or not (readable(edges) or edges.device.type == "meta"):
            continue
        pairs = [side if isinstance(side, (tuple, list)) else (side, side) for side in sides]
        device = next(
            (part for pair in pairs for part in pair if isinstance(part, Tensor)), edges
        ).device
        if device.type != "meta":
            sources, targets = _sizes(reader, pairs, arguments.get("size"))
            yield _EdgeList(
                name, edges, (sources, None if name == "hyperedge_index" else targets), device
            )


def _sizes(layer: Any, pairs: list[Any], size: Any) -> Sizes:
    """The most nodes that each row can refer to, by any reading of the arguments."""
    known: list[list[int]] = [[], []]
    for row in (0, 1):
        for part in (pair[row] for pair in pairs if len(pair) == 2):
            if isinstance(part, Tensor) and part.dim() > 0:
                # Layers differ in which dimension of the input counts nodes.
                dims = (0, -2, getattr(layer, "node_dim", 0))
                known[row] += [part.size(dim) for dim in dims if -part.dim() <= dim < part.dim()]
        if isinstance(size, (tuple, list)) and size[row] is not None:
            known[row].append(int(size[row]))
    if getattr(layer, "flow", None) == "target_to_source":
        # Releases disagree on which side each row then indexes.
        known = [known[0] + known[1]] * 2 if all(known) else [[], []]
    return max(known[0], default=None), max(known[1], default=None)


def _check_lengths(site: Site, arguments: dict[str, Any]) -> None:
    edges = arguments.get("edge_index")
    if isinstance(edges, Tensor) and edges.layout == torch.strided and edges.dim() == 2:
        for name in _PER_EDGE:
            given = arguments.get(name)
            if isinstance(given, Tensor) and given.dim() > 0 and len(given) != edges.size(1):
                problem = f"{name} has {len(given)} rows and edge_index has {edges.size(1)} edges"
                site.refuse(
                    problem, "Give one row per edge", kind="lengths disagree", value=len(given)
                )


def reproduce() -> None:
    from torch_geometric.nn import GCNConv

    conv = GCNConv(2, 2)
    edges = torch.tensor([[0, 1], [1, 3]])
    expect_refusal("edge_index", lambda: conv(torch.ones(3, 2), edges), "node 3 of 3 is accepted")
