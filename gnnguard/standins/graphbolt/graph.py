"""The object that GraphBolt's FusedCSCSamplingGraph keeps its data in and samples with."""

from __future__ import annotations

import functools
import sys
from typing import Any, NamedTuple

from torch import Tensor

from ...core.errors import GuardValueError
from ...core.site import Site
from . import sampling, shared_memory
from .left_out import left_out

PICKLE_VERSION = 1


class Fields(NamedTuple):
    csc_indptr: Tensor
    indices: Tensor
    node_type_offset: Tensor | None = None
    type_per_edge: Tensor | None = None
    node_type_to_id: dict[str, int] | None = None
    edge_type_to_id: dict[str, int] | None = None
    node_attributes: dict[str, Tensor] | None = None
    edge_attributes: dict[str, Tensor] | None = None


class Graph:
    """Has a getter `name()` and a setter `set_name(value)` for each of the `Fields`.

    Saved graphs name this class by its module path, which therefore has to stay importable.
    """

    def __init__(self, *fields: Any, **named: Any) -> None:
        self.fields = Fields(*map(_own, fields), **named)

    @classmethod
    def sharing(cls, native: Any) -> Graph:
        """A graph on the same tensors as one of the native library."""
        return cls(*(getattr(native, name)() for name in Fields._fields))

    def __getattr__(self, name: str) -> Any:
        if name in Fields._fields:
            return lambda: _own(getattr(self.fields, name))
        if name.startswith("set_") and name[4:] in Fields._fields:
            return functools.partial(self._set, name[4:])
        raise AttributeError(name)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": PICKLE_VERSION, **self.fields._asdict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > PICKLE_VERSION:
            message = "This graph was saved by a newer gnnguard. Upgrade to load it."
            raise GuardValueError(message).about("bad value", state["version"])
        self.fields = Fields(*(state[name] for name in Fields._fields))

    def _set(self, name: str, value: Any) -> None:
        self.fields = self.fields._replace(**{name: _own(value)})

    def num_nodes(self) -> int:
        return len(self.fields.csc_indptr) - 1

    def num_edges(self) -> int:
        return len(self.fields.indices)

    def node_attribute(self, name: Any) -> Any:
        return _attribute("Node", self.fields.node_attributes, name)

    def edge_attribute(self, name: Any) -> Any:
        return _attribute("Edge", self.fields.edge_attributes, name)

    def add_node_attribute(self, name: str, values: Tensor) -> None:
        self._set("node_attributes", {**(self.fields.node_attributes or {}), name: values})

    def add_edge_attribute(self, name: str, values: Tensor) -> None:
        self._set("edge_attributes", {**(self.fields.edge_attributes or {}), name: values})

    def copy_to_shared_memory(self, name: str) -> Graph:
        return Graph(**shared_memory.store(name, self.fields._asdict()))

    def in_subgraph(self, seeds: Tensor) -> sampling.Sample:
        return sampling.sample(self.fields, seeds, [-1], random_seed=seeds.new_zeros(1))

    def sample_neighbors(self, seeds: Any, *arguments: Any) -> sampling.Sample:
        if len(arguments) == 5:  # before DGL 2.2
            arguments = (None, *arguments, None, 0.0)
        _, fanouts, replace, by_layer, with_ids, probs, random_seed, share = arguments
        if seeds is None:
            left_out("overlap_graph_fetch")
        weights = self.edge_attribute(probs)
        sample = sampling.sample(
            self.fields, seeds, fanouts, replace, weights, by_layer, random_seed, share
        )
        return _as_asked(sample, with_ids)

    def sample_neighbors_async(self, *arguments: Any) -> None:
        left_out("asynchronous sampling")

    def temporal_sample_neighbors(self, seeds: Tensor, *arguments: Any) -> sampling.Sample:
        given = list(arguments[1:-2] if len(arguments) == 12 else arguments)  # DGL 2.4
        inclusive = len(given) == 7  # DGL 2.0, which has no layer sampling either
        if inclusive:
            given.insert(3, False)
        if len(given) == 8:  # before 2.3 there is no window
            given.insert(5, None)
        seed_time, fanouts, replace, by_layer, with_ids, window, probs, node_time, edge_time = given
        if seed_time.shape != seeds.shape:
            shape = list(seed_time.shape)
            problem = f"there are {len(seeds)} seeds and timestamps of shape {shape}"
            Site("temporal_sample_neighbors").refuse(
                problem, "Give one timestamp per seed", kind="wrong shape", value=shape
            )
        times = self.node_attribute(node_time), self.edge_attribute(edge_time)
        deadlines = sampling.Deadlines(seed_time + inclusive, window, *times)
        sample = sampling.sample(
            self.fields,
            seeds,
            fanouts,
            replace,
            self.edge_attribute(probs),
            by_layer,
            deadlines=deadlines,
        )
        return _as_asked(sample, with_ids)


def _as_asked(sample: sampling.Sample, with_ids: bool) -> sampling.Sample:
    # DGL 2.4, which added this field, always wants edge ids and passes another flag there.
    subgraph = sys.modules["dgl.graphbolt"].SampledSubgraphImpl
    always = hasattr(subgraph, "_edge_ids_in_fused_csc_sampling_graph")
    return sample if with_ids or always else sample._replace(original_edge_ids=None)


def _own(value: Any) -> Any:
    """The native library copies each dict that passes through it."""
    return dict(value) if isinstance(value, dict) else value


def _attribute(kind: str, attributes: dict[str, Tensor] | None, name: Any) -> Any:
    """Releases differ in whether they pass a name or the tensor itself."""
    if not isinstance(name, str):
        return name
    if name not in (attributes or {}):
        raise GuardValueError(
            f"{kind} attribute {name} does not exist. There are {list(attributes or {})}."
        ).about("missing", name)
    return (attributes or {})[name]
