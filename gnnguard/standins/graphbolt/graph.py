"""The object that GraphBolt's FusedCSCSamplingGraph keeps its data in and samples with."""

from __future__ import annotations

import functools
from typing import Any

from torch import Tensor

from ...core import matrix, stored
from ...core.errors import GuardValueError
from . import adapters, sampling, shared_memory
from .futures import Finished
from .sampling import Fields

PICKLE_VERSION = 1


@stored.public
class Graph:
    """Has a getter `name()` and a setter `set_name(value)` for each of the `Fields`."""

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
        return adapters.attribute("Node", self.fields.node_attributes, name)

    def edge_attribute(self, name: Any) -> Any:
        return adapters.attribute("Edge", self.fields.edge_attributes, name)

    def add_node_attribute(self, name: str, values: Tensor) -> None:
        self._set("node_attributes", {**(self.fields.node_attributes or {}), name: values})

    def add_edge_attribute(self, name: str, values: Tensor) -> None:
        self._set("edge_attributes", {**(self.fields.edge_attributes or {}), name: values})

    def copy_to_shared_memory(self, name: str) -> Graph:
        return Graph(**shared_memory.store(name, self.fields._asdict()))

    def in_subgraph(self, seeds: Tensor) -> sampling.Sample:
        return sampling.sample(self.fields, seeds, [-1], random_seed=seeds.new_zeros(1))

    def sample_neighbors(self, *arguments: Any) -> sampling.Sample:
        return adapters.SAMPLE[matrix.adapter("graphbolt")](self.fields, *arguments)

    def temporal_sample_neighbors(self, *arguments: Any) -> sampling.Sample:
        return adapters.TEMPORAL[matrix.adapter("graphbolt")](self.fields, *arguments)

    def sample_neighbors_async(self, *arguments: Any) -> Finished:
        return Finished(self.sample_neighbors(*arguments))


def _own(value: Any) -> Any:
    """The native library copies each dict that passes through it."""
    return dict(value) if isinstance(value, dict) else value
