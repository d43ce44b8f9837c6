"""Old calls that today's signatures still take, and that only their values give away."""

from __future__ import annotations

import functools
import inspect
import weakref
from typing import Any, Callable

import dgl
import networkx
import numpy
import scipy.sparse
import torch

from ...core import hooks
from ...core.ledger import Ledger
from ...core.patch import Patch
from ...core.probes import is_probing
from ...core.site import users_frame
from ..expect import expect
from ..old_spellings.table import locate
from ._batch_sizes import MethodOrList
from .old_names import TABLE

PATCH = Patch(__name__)
PARENTS: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()  # of each subgraph
FOLLOWED_FEATURES = "_moved_to_its_features"  # marks a graph that was written for DGL 0.4
_Arguments = Any  # a dict, by today's names


def _old(name: str) -> Any:
    return locate(f"gnnguard.patches.dgl.old.{name.replace('.', ':')}")


def _old_call(row: str, by: str, is_old: Callable[[_Arguments], object], target: str = "") -> None:
    """Give `by` the calls for which `is_old` holds. Upstream must fail on each, or lose data."""

    @PATCH.wraps(target or row.partition("(")[0])
    def wrapper(call: Callable[..., Any], **arguments: Any) -> Any:
        if not is_old(arguments) or is_probing(users_frame(), "value"):
            return call(**arguments)
        TABLE.used(row)
        return _old(by)(call, **arguments)


def _is_foreign_graph(data: Any) -> bool:
    return isinstance(data, (scipy.sparse.spmatrix, networkx.Graph, dgl.DGLGraph))


def _is_old_source(given: _Arguments) -> bool:
    source = given["gidx"]
    is_square = isinstance(source, numpy.ndarray) and source.shape == source.shape[:1] * 2
    return source is None or is_square or isinstance(source, dgl.DGLGraph)


def _has_named_source(given: _Arguments) -> bool:
    """Upstream drops it, and builds an empty graph."""
    return given.get("graph_data") is not None and type(given["gidx"]) is list and not given["gidx"]


def _has_old_fields(given: _Arguments) -> bool:
    for values in given["data"].values() if type(given["data"]) is dict else ():
        if isinstance(values, numpy.ndarray) and values.dtype.kind in "biuf":
            return True
        if not getattr(values, "is_cpu", True) and given["self"].device.type == "cpu":
            return True
    return False


def _has_old_ids(given: _Arguments) -> bool:
    ids = given["data"]
    if isinstance(ids, torch.Tensor):
        return FOLLOWED_FEATURES in vars(given["g"]) and ids.device != given["g"].device
    if type(ids) in (list, tuple):
        return len(ids) > 0 and isinstance(ids[0], (float, numpy.floating))
    return isinstance(ids, numpy.ndarray) and ids.dtype.kind == "f" and ids.size > 0


def _has_one_name(given: _Arguments) -> bool:
    return any(isinstance(given[key], str) and given[key] != dgl.ALL for key in ("ndata", "edata"))


def _has_lists(given: _Arguments) -> bool:
    return type(given["mfunc"]) in (list, tuple) or type(given["rfunc"]) in (list, tuple)


@functools.lru_cache(maxsize=64)
def _cannot_slice(constructor: Any) -> bool:
    """Upstream makes a slice by calling the graph's class with five arguments."""
    try:
        inspect.signature(constructor).bind(*range(6))
    except TypeError:
        return True
    return False


def _names_relation(given: _Arguments) -> bool:
    graph, name = given["g"], given["edge_feat_names"]
    if not isinstance(name, (str, tuple)) or given["etype"] is not None:
        return False
    is_relation = name in graph.etypes or name in graph.canonical_etypes
    return is_relation and (len(graph.etypes) > 1 or not all(key in graph.edata for key in name))


def _has_old_fanouts(given: _Arguments) -> bool:
    fanouts = given["fanouts"] if isinstance(given["fanouts"], (list, tuple)) else ()
    return isinstance(given["edge_dir"], bool) or any(each is None for each in fanouts)


def _has_frontiers(given: _Arguments) -> bool:
    return hasattr(given["self"], "sample_frontier")


def _has_old_sampler(given: _Arguments) -> bool:
    return hasattr(given["graph_sampler"], "_has_old_hooks")


def _has_no_bases(given: _Arguments) -> bool:
    count = given["num_bases"]
    if given["regularizer"] is None or not isinstance(count, int):
        return False
    has_too_many = given["regularizer"] == "bdd" and count > given["num_rels"]
    return count < 0 or (has_too_many and any(given[n] % count for n in ("in_feat", "out_feat")))


def _has_ids_or_counts(given: _Arguments) -> bool:
    feat = given["feat"]
    has_ids = getattr(feat, "dtype", None) == torch.long and feat.dim() == 1
    is_own_message = type(given["self"]).message is dgl.nn.RelGraphConv.message
    return (has_ids and is_own_message) or isinstance(given["etypes"], list)


def _is(name: str, kind: type) -> Callable[[_Arguments], bool]:
    return lambda given: isinstance(given[name], kind)


_GRAPH = "dgl:DGLGraph"
_SAMPLER = "dgl.dataloading:BlockSampler"
_NEIGHBORS = "dgl.dataloading:NeighborSampler"
_CONV = "dgl.nn.pytorch:RelGraphConv"
_old_call("dgl:graph(data)", "constructors.graph", lambda given: _is_foreign_graph(given["data"]))
_old_call(
    "dgl:heterograph(data_dict)",
    "constructors.heterograph",
    lambda given: any(map(_is_foreign_graph, given["data_dict"].values())),
)
_old_call(f"{_GRAPH}(gidx)", "constructors.initialize", _is_old_source, f"{_GRAPH}.__init__")
_old_call(
    f"{_GRAPH}(graph_data)",
    "constructors.initialize_by_name",
    _has_named_source,
    f"{_GRAPH}.__init__",
)
_old_call(f"{_GRAPH}.ndata(value)", "graphs.set_fields", _has_old_fields, f"{_GRAPH}._set_n_repr")
_old_call(f"{_GRAPH}.edata(value)", "graphs.set_fields", _has_old_fields, f"{_GRAPH}._set_e_repr")
_old_call(
    f"{_GRAPH}.__getitem__(self)",
    "graphs.relation_of_subclass",
    lambda given: _cannot_slice(type(given["self"]).__init__),
)
_old_call(f"{_GRAPH}.adj(etype)", "matrices.transpose_first", _is("etype", bool))
_old_call(
    f"{_GRAPH}.update_all(message_func)",
    "functions.pass_several",
    _has_lists,
    "dgl.core:message_passing",
)
_old_call("dgl:batch(ndata)", "constructors.batch_by_position", _has_one_name)
_old_call("dgl.utils:prepare_tensor(data)", "graphs.whole_ids", _has_old_ids)
_old_call("dgl:add_self_loop(...)", "graphs.add_self_loop", _names_relation)
_old_call(
    f"{_SAMPLER}(prefetch_node_feats)",
    "loaders.start_sampler_by_position",
    lambda given: isinstance(given["prefetch_node_feats"], int) and given["prefetch_node_feats"],
    f"{_SAMPLER}.__init__",
)
_old_call(f"{_SAMPLER}.sample_blocks(self)", "loaders.blocks_from_frontiers", _has_frontiers)
_old_call(
    f"{_NEIGHBORS}(...)",
    "loaders.start_neighbor_sampler",
    _has_old_fanouts,
    f"{_NEIGHBORS}.__init__",
)
for _name in ("dgl.dataloading:NodeCollator", "dgl.dataloading:EdgeCollator"):
    _old_call(
        f"{_name}(graph_sampler)", "loaders.start_collator", _has_old_sampler, f"{_name}.__init__"
    )
_old_call(
    f"{_CONV}(num_bases)", "layers.one_basis_per_relation", _has_no_bases, f"{_CONV}.__init__"
)
_old_call(f"{_CONV}.forward(feat)", "layers.rel_graph_conv", _has_ids_or_counts)
for _name in ("dgl.nn.pytorch:GATConv", "dgl.nn.pytorch:EGATConv"):
    _old_call(f"{_name}.forward(...)", "layers.attention_instead", _is("edge_weight", bool))


@PATCH.wraps("dgl.subgraph:_create_hetero_subgraph")
def _remember_parent(call: Callable[..., Any], parent: Any, **rest: Any) -> Any:
    subgraph = call(parent, **rest)
    PARENTS[subgraph] = weakref.ref(parent)
    return subgraph


# A bound method that is also the list which it was in DGL 0.4.
def _torch_function(
    cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None
) -> Any:
    # Operators such as `tensor * matrix` work today, because torch declines them.
    operators = ("mul", "mul_", "eq", "ne", "__mul__", "__imul__", "__eq__", "__ne__")
    is_declined = any(function is getattr(torch.Tensor, name) for name in operators)
    if (
        is_declined
        or cls.__module__.partition(".")[0] != "dgl"
        or is_probing(users_frame(), "call")
    ):
        return NotImplemented
    TABLE.used("dgl.sparse:SparseMatrix.__torch_function__")
    return _old("matrices.call_torch")(function, args, kwargs or {})


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for name in ("batch_num_nodes", "batch_num_edges"):
        ledger.set(dgl.DGLGraph, name, MethodOrList(vars(dgl.DGLGraph)[name]))

    if hasattr(dgl.dataloading.Collator, "add_edge_attribute_to_graph"):
        # DGL 2.3's collators read this from any graph, and only distributed ones have it.
        ledger.set(dgl.DGLGraph, "_use_graphbolt", False)

    def let_torch_take_matrices(sparse: Any) -> None:
        ledger.set(sparse.SparseMatrix, "__torch_function__", classmethod(_torch_function))

    hooks.when_imported(ledger, "dgl.sparse", let_torch_take_matrices)


def reproduce() -> None:
    graph = dgl.graph(scipy.sparse.coo_matrix(numpy.eye(3)))
    expect(graph.num_edges() == 3, f"the identity matrix gives {graph.num_edges()} edges")
