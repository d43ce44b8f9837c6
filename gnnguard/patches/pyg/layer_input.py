"""PyG's layers with an edge list of the wrong device, dtype, shape or range."""

from __future__ import annotations

import importlib
import inspect
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.entry import Entry
from ...core.errors import GuardError
from ...core.ledger import Ledger
from ...core.patch import Patch, undecorated
from ...guards.indices import Sizes, check_ids, checked_edge_index, vouched
from ...guards.mode import eager, readable
from .._expect import expect_refusal

PATCH = Patch(__name__)
_EDGE_LISTS = ("edge_index", "pos_edge_index", "neg_edge_index", "hyperedge_index")
_PER_EDGE = ("edge_weight", "edge_attr", "edge_type")
# With one of these set, a layer does not propagate over the edges that it is given.
_REPLACEMENTS = (
    "_propagate_forward_pre_hooks",
    "_cached_edge_index",
    "_cached_adj_t",
    "_cached_x",
    "_cached_h",
)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    # Many layers index with the edges before they propagate, so `forward` is the place to check.
    packages = [importlib.import_module(f"torch_geometric.nn.{name}") for name in ("conv", "pool")]
    classes = {
        value for package in packages for value in vars(package).values() if isinstance(value, type)
    }
    for layer in classes:
        forward = undecorated(vars(layer).get("forward"))
        if inspect.isfunction(forward):
            code = inspect.unwrap(forward).__code__
            takes_edges = {*_EDGE_LISTS, "edge_index_dict"} & set(
                code.co_varnames[: code.co_argcount]
            )
            if takes_edges and not code.co_flags & inspect.CO_VARARGS:  # those only pass them on
                ledger.wrap(forward, _forward)


def _forward(call: Callable[..., Any], self: Any, **arguments: Any) -> Any:
    if not eager() or any(map(_is_set, map(vars(self).get, _REPLACEMENTS))):
        return call(self, **arguments)
    try:
        return _checked_forward(call, self, arguments)
    finally:
        vouched.edge_index = None


def _checked_forward(call: Callable[..., Any], self: Any, arguments: dict[str, Any]) -> Any:
    entry = PATCH.entry(type(self).__name__)
    for name in _EDGE_LISTS:
        if name in arguments:
            sides = [arguments[key] for key in ("x", "pos") if arguments.get(key) is not None]
            arguments[name] = _checked(
                entry, self, name, arguments[name], sides, arguments.get("size")
            )
    if "edge_index_dict" in arguments and "x_dict" in arguments:
        features = arguments["x_dict"]
        for relation, edges in arguments["edge_index_dict"].items():
            sides = [(features.get(relation[0]), features.get(relation[-1]))]
            _checked(entry, None, f"edge_index_dict[{relation}]", edges, sides, None)
    edge_type: Any = arguments.get("edge_type")
    if readable(edge_type) and not edge_type.is_floating_point() and hasattr(self, "num_relations"):
        check_ids(entry, "edge_type", edge_type, self.num_relations, "relations")
    try:
        return call(self, **arguments)
    except (RuntimeError, IndexError, AssertionError) as error:
        if not isinstance(error, GuardError):
            _check_lengths(entry, arguments)
        raise


def _is_set(value: object) -> bool:
    return bool(value) if isinstance(value, dict) else value is not None


def _checked(entry: Entry, layer: Any, name: str, edges: Any, sides: list[Any], size: Any) -> Any:
    if not isinstance(edges, Tensor) or edges.layout != torch.strided:
        return edges
    pairs = [side if isinstance(side, (tuple, list)) else (side, side) for side in sides]
    features = [part for pair in pairs for part in pair if isinstance(part, Tensor)]
    reference = features[0] if features else edges
    if reference.device.type == "meta" or (edges.device.type != "meta" and not readable(edges)):
        return edges
    if not features and not readable(edges):
        return edges

    sizes = _sizes(layer, pairs, size)
    if name == "hyperedge_index":
        sizes = sizes[0], None
    edges = checked_edge_index(entry, edges, sizes, reference.device, name)
    vouched.edge_index, vouched.sizes = edges, sizes
    too_narrow = edges.dtype != torch.int32 or PATCH.holds("scatter_needs_int64")
    return edges.long() if too_narrow and type(edges) is Tensor else edges


def _sizes(layer: Any, pairs: list[Any], size: Any) -> Sizes:
    """The most nodes that each row can refer to, by any reading of the arguments."""
    known: list[list[int]] = [[], []]
    for row in (0, 1):
        for part in (pair[row] for pair in pairs if len(pair) == 2):
            if isinstance(part, Tensor) and part.dim() > 0:
                # Layers differ in which dimension of a higher-dimensional input counts nodes.
                dims = (0,) if part.dim() <= 2 else (0, -2, getattr(layer, "node_dim", 0))
                known[row] += [part.size(dim) for dim in dims]
        if isinstance(size, (tuple, list)) and size[row] is not None:
            known[row].append(int(size[row]))
    if getattr(layer, "flow", None) == "target_to_source":
        # Releases disagree on which side each row then indexes.
        known = [known[0] + known[1]] * 2 if all(known) else [[], []]
    return max(known[0], default=None), max(known[1], default=None)


def _check_lengths(entry: Entry, arguments: dict[str, Any]) -> None:
    edges = arguments.get("edge_index")
    if isinstance(edges, Tensor) and edges.layout == torch.strided and edges.dim() == 2:
        for name in _PER_EDGE:
            given = arguments.get(name)
            if isinstance(given, Tensor) and given.dim() > 0 and len(given) != edges.size(1):
                problem = f"{name} has {len(given)} rows and edge_index has {edges.size(1)} edges"
                entry.refuse(problem, "Give one row per edge")


def reproduce() -> None:
    from torch_geometric.nn import GCNConv

    conv, edges = GCNConv(2, 2), torch.tensor([[0, 1], [1, 3]])
    expect_refusal("edge_index", lambda: conv(torch.ones(3, 2), edges), "node 3 of 3 is accepted")
