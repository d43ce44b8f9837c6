"""The samplers of dgl.sampling with bad seeds, fanouts, probabilities or exclusions."""

from __future__ import annotations

import functools
import itertools
from typing import Any, Callable, Mapping

import dgl
import numpy
import torch
from torch import Tensor

from ...core.patch import Patch
from ...core.site import Site
from ...guards.indices import check_ids
from ...guards.mode import on_cpu, readable
from ...guards.sampling import all_usable, check_fanout, check_weights
from ..expect import expect_refusal
from ._errors import dgl_site
from ._internals import edge_frames, node_frames
from .devices.contexts import has_native_cuda

PATCH = Patch(__name__)
# With the release that brought each.
_SAMPLERS = {
    "select_topk": "0.5",
    "random_walk": "0.5",
    "sample_neighbors_biased": "0.7",
    "node2vec_random_walk": "0.7",
    "global_uniform_negative_sampling": "0.8",
    "sample_labors": "1.0",
}


def _guarded(name: str) -> Callable[..., Any]:
    site = dgl_site(PATCH, name)

    def sample(call: Callable[..., Any], g: Any, **rest: Any) -> Any:
        nodes = rest.get("nodes")
        side = rest.get("edge_dir", "out")
        if rest.get("metapath") is not None:
            rest["metapath"] = list(rest["metapath"])  # it may be an iterator
        if rest.get("metapath"):
            nodes = {g.to_canonical_etype(rest["metapath"][0])[0]: nodes}
        unread = isinstance(rest.get("fanout"), int) and rest["fanout"] == 0
        seeds = {} if nodes is None or unread else _checked_seeds(site, g, nodes)
        _check_numbers(site, rest)
        if name == "random_walk":
            _check_steps(site, g, rest)
        if isinstance(rest.get("prob"), str) and "walk" in name:
            _check_walk_probabilities(site, g, seeds, rest)
        elif isinstance(rest.get("prob"), str):
            _check_probabilities(site, g, seeds, side, rest)
        if rest.get("bias") is not None:
            check_weights(site, "bias", rest["bias"], lambda: torch.arange(len(rest["bias"])))
        if isinstance(rest.get("exclude_edges"), Mapping):
            rest["exclude_edges"] = _by_canonical_name(site, g, rest["exclude_edges"])
        if name == "sample_labors" and not has_native_cuda(g.device):
            rest["fanout"] = _spelled_out(rest["fanout"], g.number_of_edges())
        return call(g=g, **rest)

    return sample


PATCH.wraps("dgl.sampling.neighbor:_sample_neighbors|sample_neighbors")(
    _guarded("sample_neighbors")
)
for _name, _since in _SAMPLERS.items():
    PATCH.wraps(f"dgl.sampling:{_name}", since=_since)(_guarded(_name))


@PATCH.wraps("dgl.sampling.utils:EidExcluder.__call__", since="0.8")
def _exclude_afterwards(call: Callable[..., Any], self: Any, frontier: Any, **rest: Any) -> Any:
    """On a GPU the edges are excluded after sampling, again by canonical names only."""

    def join(first: Any, second: Any) -> Any:
        # A GPU's filters do not give their ids back.
        return numpy.concatenate([first, second]) if isinstance(first, numpy.ndarray) else first

    tables = {
        name: _canonical(frontier, table, join)
        for name, table in vars(self).items()
        if isinstance(table, Mapping)
    }
    vars(self).update(tables)
    return call(self, frontier, **rest)


@PATCH.wraps("dgl.random:choice")
def _choice(call: Callable[..., Tensor], a: Any, size: Any, replace: bool, prob: Any) -> Tensor:
    """It draws from the positions of `prob`, and gives -1 once no weight is left."""
    count = int(numpy.prod(size)) if readable(prob) and on_cpu(prob) else 0
    if count > 0:
        site = dgl_site(PATCH, "choice")
        population = len(a) if isinstance(a, Tensor) else int(a)
        if len(prob) != population:
            problem = f"has {len(prob)} weights for {population} items"
            site.warn("prob", problem, "Give one weight for each")
        positive = int((prob > 0).sum())
        if positive < (1 if replace else count) <= population:
            site.refuse(
                f"prob has {positive} positive weights, too few for a size of {size}",
                "Give more items a weight, or draw fewer",
                kind="bad value",
                value=positive,
            )
    return call(a, size, replace, prob)


def _check_steps(site: Site, graph: Any, arguments: dict[str, Any]) -> None:
    path = arguments["metapath"]
    if path == [] and not graph.is_homogeneous:
        site.refuse("metapath is empty", "Name at least one relation", kind="missing", value=path)
    steps = arguments["length"] if path is None else len(path)
    given = arguments["restart_prob"]
    if isinstance(given, Tensor) and given.numel() < (steps or 0):
        site.refuse(
            f"restart_prob has shape {list(given.shape)}, and there are {steps} steps",
            "Give one probability for each step, or a float",
            kind="lengths disagree",
            value=list(given.shape),
        )


def _spelled_out(fanout: Any, edges: int) -> Any:
    """For -1, the CPU's layer sampler drops some edges. It keeps all for a fanout large enough."""
    if isinstance(fanout, Mapping):
        return {etype: _spelled_out(value, edges) for etype, value in fanout.items()}
    return edges if isinstance(fanout, int) and fanout < 0 else fanout


def _check_numbers(site: Site, arguments: dict[str, Any]) -> None:
    # The layer sampler takes any negative fanout for -1.
    for name in arguments.keys() & {"fanout", "k"} if site.name != "sample_labors" else ():
        given = arguments[name]
        if isinstance(given, Mapping):
            for etype, value in given.items():
                check_fanout(site, f"{name}[{etype!r}]", int(value))
        elif not isinstance(given, dgl.ndarray.NDArray):
            check_fanout(site, name, int(given))
    for name in ("length", "walk_length", "num_samples", "p", "q"):
        if name == "length" and arguments.get("metapath") is not None:
            continue  # the path sets it
        given = arguments.get(name)
        if given is None or given > 0 or (given == 0 and name not in ("p", "q")):
            continue
        if given < 0 and name in ("p", "q"):
            site.warn(
                name, f"is {given}, so no step of that kind is taken", "Pass a positive number"
            )
        else:
            site.refuse(
                f"{name} is {given}", "Pass a positive number", kind="bad value", value=given
            )


def _by_canonical_name(site: Site, graph: Any, excluded: Mapping[Any, Any]) -> Any:
    """Upstream silently ignores a relation that is not named by its whole triple."""

    def join(*parts: Any) -> Tensor:
        return torch.cat(
            [torch.as_tensor(ids).reshape(-1).to(graph.device, graph.idtype) for ids in parts]
        )

    canonical = _canonical(graph, excluded, join)
    for name, ids in canonical.items():
        if name in graph.etypes and torch.as_tensor(ids).numel() > 0:
            problem = "names several relations, so it is ignored"
            site.warn(f"exclude_edges[{name!r}]", problem, "Name the relation by its triple")
    if canonical.keys() != excluded.keys():
        site.stepped_in()
    return canonical


def _canonical(
    graph: Any, table: Mapping[Any, Any], join: Callable[[Any, Any], Any]
) -> dict[Any, Any]:
    """Shared names stay, and those that the graph lacks: the table may be for a larger graph."""
    canonical = dict(table)
    for name in table:
        if graph.etypes.count(name) == 1:
            triple = graph.to_canonical_etype(name)
            ids = canonical.pop(name)
            canonical[triple] = join(table[triple], ids) if triple in table else ids
    return canonical


def _checked_seeds(site: Site, graph: Any, nodes: Any) -> dict[str, Tensor]:
    typed = isinstance(nodes, Mapping)
    if not typed and len(graph.ntypes) > 1:
        return {}  # upstream asks for the type
    seeds = {}
    for ntype, given in (nodes if typed else {graph.ntypes[0]: nodes}).items():
        name = f"nodes[{ntype!r}]" if typed else "nodes"
        if ntype not in graph.ntypes:
            if torch.as_tensor(given).numel() > 0:
                site.warn(
                    name,
                    "is of no type in the graph, so it is ignored",
                    f"Use one of {graph.ntypes}",
                )
            continue
        # Lists and arrays go through upstream's conversion, which accepts whole floats.
        ids = given if isinstance(given, Tensor) else torch.as_tensor(given).long()
        if readable(ids):
            # A block has one type name on both sides.
            frames = [f for f, other in zip(node_frames(graph), graph.ntypes) if other == ntype]
            check_ids(site, name, ids, max(frame.num_rows for frame in frames))
            seeds[ntype] = ids
    return seeds


def _weights(graph: Any, prob: str) -> dict[Any, Tensor]:
    """By relation. One without the field is sampled uniformly, by design."""
    frames = zip(graph.canonical_etypes, edge_frames(graph))
    return {
        etype: frame[prob] for etype, frame in frames if prob in frame and readable(frame[prob])
    }


def _check_on_edges(site: Site, etype: Any, prob: str, weights: Tensor, edges: Tensor) -> None:
    check_weights(site, f"prob: edges[{etype[1]!r}].data[{prob!r}]", weights, lambda: edges)


def _check_probabilities(
    site: Site, graph: Any, seeds: dict[str, Tensor], edge_dir: str, arguments: dict[str, Any]
) -> None:
    fanout = arguments.get("fanout")
    edges_of = graph.in_edges if edge_dir == "in" else graph.out_edges
    for etype, weights in _weights(graph, arguments["prob"]).items():
        ntype = etype[2 if edge_dir == "in" else 0]
        if ntype in seeds and weights.numel() > len(weights):
            problem = f"has shape {list(weights.shape)}, so edges get the weights of others"
            name = f"prob: edges[{etype[1]!r}].data[{arguments['prob']!r}]"
            site.warn(name, problem, "Give one number for each edge")
        if ntype not in seeds or all_usable(weights):
            continue
        if not isinstance(fanout, Mapping) or fanout.get(etype, fanout.get(etype[1])) != 0:
            edges = edges_of(seeds[ntype].to(graph.device, graph.idtype), form="eid", etype=etype)
            _check_on_edges(site, etype, arguments["prob"], weights, edges)


def _check_walk_probabilities(
    site: Site, graph: Any, seeds: dict[str, Tensor], arguments: dict[str, Any]
) -> None:
    """Check the edges that a walk from the seeds can come to."""
    weights = _weights(graph, arguments["prob"])
    if not seeds or all(map(all_usable, weights.values())):
        return
    path = arguments.get("metapath")
    length = arguments.get("length", arguments.get("walk_length"))
    (frontier,) = (ids.reshape(-1).to(graph.device, graph.idtype) for ids in seeds.values())
    seen = torch.zeros(graph.number_of_nodes(), dtype=torch.bool, device=graph.device)
    for name in itertools.repeat(None, length or 0) if path is None else path:
        etype = graph.to_canonical_etype(name)
        _, targets, edges = graph.out_edges(frontier, form="all", etype=etype)
        if etype in weights:
            _check_on_edges(site, etype, arguments["prob"], weights[etype], edges)
            targets = targets[weights[etype][edges.long()].reshape(-1) > 0]
        frontier = targets.unique()
        if path is None:  # with one relation, a node's edges are the same at each step
            frontier = frontier[~seen[frontier.long()]]
            seen[frontier.long()] = True
        if len(frontier) == 0:
            return


def reproduce() -> None:
    graph = dgl.graph(([1, 2, 3], [0, 0, 0]))
    graph.edata["p"] = torch.tensor([1.0, float("nan"), -1.0])
    sample = functools.partial(dgl.sampling.sample_neighbors, graph)
    expect_refusal("prob", lambda: sample([0], 2, prob="p"), "a NaN probability is accepted")
    expect_refusal("nodes", lambda: sample([4], 2), "node 4 of 4 is accepted")
