"""NeighborLoader and LinkNeighborLoader, with or without pyg-lib and torch_sparse."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import torch
import torch_geometric

from ...core.ledger import Ledger, View, with_globals
from ...core.patch import Patch
from ...core.router import MISSING, route
from ...guards import values
from ...guards.indices import check_csr, check_ids
from ...guards.sampling import all_usable
from ...standins.pyg_lib.sampler import samplers
from ...standins.torch_sparse import Samplers
from .. import sparse_in_pyg
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("NeighborLoader")
_FLAGS = ("PYG_LIB", "TORCH_SPARSE", "EDGE_TIME_NEIGHBOR_SAMPLE", "WEIGHTED_NEIGHBOR_SAMPLE")
# Only the sampler may believe this: other code would call ops that do not exist.
_FULLY_EQUIPPED = View(
    torch_geometric,
    typing=View(torch_geometric.typing, **{f"WITH_{flag}": True for flag in _FLAGS}),
)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    """Programs ask these flags before they use weights or edge times."""
    flags = torch_geometric.typing
    for name in (f"WITH_{flag}" for flag in _FLAGS if flag.endswith("SAMPLE")):
        if hasattr(flags, name) and not flags.WITH_PYG_LIB:
            ledger.set(flags, name, True)


@PATCH.wraps("torch_geometric.sampler:NeighborSampler.__init__", rebinds=["torch_geometric"])
def _init(call: Callable[..., None], self: Any, **arguments: Any) -> None:
    with_globals(call, torch_geometric=_FULLY_EQUIPPED)(self, **arguments)
    for name in ("node_time", "edge_time", "edge_weight"):  # upstream downloads only the edges
        given = getattr(self, name, None)
        if isinstance(given, dict):
            setattr(self, name, {key: part.cpu() for key, part in given.items()})
        elif given is not None:
            setattr(self, name, given.cpu())


@PATCH.wraps(
    "torch_geometric.sampler:NeighborSampler._sample", rebinds=["torch_geometric", "torch"]
)
def _sample(call: Callable[..., Any], self: Any, seed: Any, seed_time: Any, **rest: Any) -> Any:
    _check(self, seed)

    def upstream() -> Any:
        _warn_of_weights(self)  # gnnguard's sampler refuses them, but only on the edges it reaches
        return call(self, seed, seed_time, **rest)

    def own() -> Any:
        ops = View(torch.ops, pyg=samplers(_SITE), torch_sparse=Samplers(_SITE, _weights(self)))
        library = _FULLY_EQUIPPED
        if _is_induced(self):  # which PyG 2.3 would ask of pyg-lib
            library = View(library, typing=View(library.typing, WITH_PYG_LIB=False))
        sample = with_globals(call, torch_geometric=library, torch=View(torch, ops=ops))
        return sample(self, seed, seed_time, **rest)

    return route(_SITE, lambda: _fault(self, seed), upstream, own)


def _weights(sampler: Any) -> Any:
    return getattr(sampler, "edge_weight", None)  # from PyG 2.4


def _is_induced(sampler: Any) -> bool:
    kind = getattr(sampler, "subgraph_type", None)  # from PyG 2.4
    return not sampler.directed if kind is None else kind.value == "induced"


def _fault(sampler: Any, seed: Any) -> str | None:
    flags = torch_geometric.typing
    weighted = _weights(sampler) is not None
    if not flags.WITH_PYG_LIB or _is_induced(sampler):
        colptrs = sampler.colptr_dict.values() if isinstance(seed, dict) else [sampler.colptr]
        if not flags.WITH_TORCH_SPARSE or sparse_in_pyg.is_in_use():
            return MISSING
        if sampler.disjoint or weighted or any(colptr.dtype != torch.long for colptr in colptrs):
            return "torch_sparse has no weights, no disjoint sampling and no int32"
        return _strided(sampler, seed, [])
    times = [sampler.node_time, getattr(sampler, "edge_time", None)]
    if weighted and (not flags.WITH_WEIGHTED_NEIGHBOR_SAMPLE or any(t is not None for t in times)):
        return "pyg-lib cannot use weights here"
    if times[1] is not None and not flags.WITH_EDGE_TIME_NEIGHBOR_SAMPLE:
        return "this pyg-lib has no edge times"
    if any(time.dtype != torch.long for given in times for time in _by_type(given).values()):
        return "pyg-lib needs times in int64"
    if not sampler.disjoint and any(
        len(ids.unique()) < len(ids) for ids in _by_type(seed).values()
    ):
        return "after a repeated seed, pyg-lib's local ids are off by one"
    return _strided(sampler, seed, times)


def _strided(sampler: Any, seed: Any, times: list[Any]) -> str | None:
    read = [sampler.row_dict if isinstance(seed, dict) else sampler.row, seed, *times]
    if all(ids.is_contiguous() for given in read for ids in _by_type(given).values()):
        return None
    return "pyg-lib refuses ids that are not contiguous, and torch_sparse reads others"


def _by_type(given: Any) -> dict[Any, Any]:
    return given if isinstance(given, dict) else {} if given is None else {None: given}


def _check(sampler: Any, seed: Any) -> None:
    counts = _by_type(sampler.num_nodes)
    for node_type, ids in _by_type(seed).items():
        name = "input_nodes" if node_type is None else f"input_nodes of type {node_type!r}"
        check_ids(_SITE, f"this batch's {name}", ids, counts.get(node_type))
    if isinstance(seed, dict):
        parts = [
            (key, sampler.to_edge_type[key][0], sampler.colptr_dict[key], row)
            for key, row in sampler.row_dict.items()
        ]
    else:
        parts = [(None, None, sampler.colptr, sampler.row)]
    per_edge = {
        "weight_attr": _weights(sampler),
        "time_attr": getattr(sampler, "edge_time", None),
    }
    for key, source, colptr, row in parts:
        check_csr(_SITE, colptr, row, counts.get(source), "edge_index")
        for name, given in per_edge.items():
            rows = _by_type(given).get(key)
            if rows is not None and len(rows) < len(row):
                _SITE.refuse(
                    f"{name} has {len(rows)} values for {len(row)} edges",
                    "Give one per edge",
                    kind="lengths disagree",
                    value=len(rows),
                )
        times = _by_type(sampler.node_time).get(source)
        if times is not None and len(times) != counts.get(source):
            check_csr(_SITE, colptr, row, len(times), "time_attr is too short: edge_index")


def _warn_of_weights(sampler: Any) -> None:
    for weights in _by_type(_weights(sampler)).values():
        if not all_usable(weights):
            problem = f"is no probability: {values.first('weight_attr', weights, ~(weights >= 0))}"
            _SITE.warn("weight_attr", problem, "Give an edge the weight 0 to exclude it")


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader

    data = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 1]]), num_nodes=4)
    data.chance = torch.tensor([1.0, 0.0, 1.0])
    seeds = torch.tensor([0, 0])
    options = {"weight_attr": "chance"}
    if "weight_attr" not in inspect.signature(NeighborLoader.__init__).parameters:
        data.edge_index, options = data.edge_index[:, data.chance > 0], {}
    (batch,) = NeighborLoader(data, [1, 1], seeds, batch_size=2, **options)
    edges = batch.n_id[batch.edge_index].tolist()
    expect(edges == [[1, 1, 3], [0, 0, 1]], f"edges that do not exist: {edges}")
