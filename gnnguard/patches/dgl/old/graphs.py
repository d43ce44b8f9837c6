"""A graph's old methods for its structure and its fields."""

from __future__ import annotations

import numbers
from typing import Any

import dgl
import numpy
import torch

from ....core.probes import is_probing
from ....core.site import users_frame
from ..old_calls import FOLLOWED_FEATURES
from ..old_names import TABLE

is_readonly = property(lambda self: False)


def nothing(self: Any, readonly_state: bool = True) -> None:
    """For switches without an effect today: each graph is mutable, and drops its own caches."""


def is_homograph(self: Any) -> bool:
    return self.is_homogeneous


def flatten(self: Any) -> None:
    self._reset_cached_info()


def edge_id(
    self: Any,
    u: Any,
    v: Any,
    force_multi: Any = None,
    return_uv: bool = False,
    etype: Any = None,
    return_array: bool = False,
) -> Any:
    if return_array or force_multi:
        return self.edge_ids(u, v, return_uv=True, etype=etype)[2]
    is_pair = isinstance(u, numbers.Integral) and isinstance(v, numbers.Integral)
    is_absent = is_pair and not return_uv and not self.has_edges_between(u, v, etype)
    if is_absent and not is_probing(users_frame(), "value"):
        caution = f"there is no edge from {u} to {v}, so this gives no ids, as DGL 0.4.2 did"
        TABLE.used("dgl:DGLGraph.edge_id", caution)
        return self.edge_ids(u, v, return_uv=True, etype=etype)[2]
    return self.edge_ids(u, v, return_uv=return_uv, etype=etype)


def edge_ids(
    call: Any,
    self: Any,
    u: Any,
    v: Any,
    force_multi: Any = None,
    return_uv: Any = 0,
    etype: Any = None,
) -> Any:
    return call(self, u, v, return_uv=bool(return_uv or force_multi), etype=etype)


def add_self_loop(call: Any, g: Any, edge_feat_names: Any, **_: Any) -> Any:
    """The second argument was the relation, and the loops' features were zero."""
    return call(g, fill_data=0, etype=edge_feat_names)


def topk(call: Any, graph: Any, feat: str, k: int, descending: bool, idx: Any = None) -> Any:
    return call(graph, feat, k, descending=descending, sortby=idx)


def relation_of_subclass(call: Any, self: Any, key: Any) -> Any:
    """Upstream would call the subclass's constructor, which takes other arguments."""
    plain = dgl.DGLGraph.__new__(dgl.DGLGraph)
    vars(plain).update(vars(self))
    return call(plain, key)


def whole_ids(call: Any, g: Any, data: Any, name: str) -> Any:
    if isinstance(data, torch.Tensor):  # they were on the CPU, wherever the features were
        return call(g, data.to(g.device), name)
    ids = numpy.asarray(data).astype(numpy.int64)
    return call(g, ids if (ids == data).all() else data, name)


def set_fields(call: Any, self: Any, data: Any, **rest: Any) -> None:
    """DGL 0.4 took arrays, and its graphs had no device: the structure follows the features."""
    data = {name: torch.as_tensor(values) for name, values in data.items()}
    devices = {values.device for values in data.values()} - {torch.device("cpu")}
    if self.device.type == "cpu" and len(devices) == 1:
        caution = "the graph was on the CPU, and has moved in place to its features' device"
        TABLE.used("dgl:DGLGraph.ndata(value)", caution)
        vars(self).update(vars(self.to(*devices)), **{FOLLOWED_FEATURES: True})
    call(self, data={name: values.to(self.device) for name, values in data.items()}, **rest)


def set_n_repr(self: Any, data: Any, u: Any = dgl.ALL, inplace: bool = False) -> None:
    self._set_n_repr(0, u, data)


def set_e_repr(self: Any, data: Any, edges: Any = dgl.ALL, inplace: bool = False) -> None:
    self._set_e_repr(0, edges, data)


def get_n_repr(self: Any, u: Any = dgl.ALL) -> dict[str, Any]:
    return dict(self._get_n_repr(0, u))


def get_e_repr(self: Any, edges: Any = dgl.ALL) -> dict[str, Any]:
    return dict(self._get_e_repr(0, edges))


def pop_n_repr(self: Any, key: str) -> Any:
    return self.ndata.pop(key)


def pop_e_repr(self: Any, key: str) -> Any:
    return self.edata.pop(key)


def init_ndata(self: Any, ndata_name: str, shape: Any, dtype: str, ctx: Any = "cpu") -> None:
    scheme = dgl.frame.Scheme(tuple(shape[1:]), getattr(torch, dtype))
    self._node_frames[0].add_column(ndata_name, scheme, ctx)


def init_edata(self: Any, edata_name: str, shape: Any, dtype: str, ctx: Any = "cpu") -> None:
    scheme = dgl.frame.Scheme(tuple(shape[1:]), getattr(torch, dtype))
    self._edge_frames[0].add_column(edata_name, scheme, ctx)
