"""The k nearest neighbours, and the neighbours within a radius."""

import sys
from typing import Any, NamedTuple, Optional, Union

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import bounds
from ...guards.indices import check_ids
from ...guards.memory import check_fits, surely_fits
from ...guards.points import Pointers
from ...kernels import graphs, neighbours
from ...kernels.layout import Clouds
from ...tensors import offsets_of, stable_order, widest_float
from ..registry import register, unknown_size
from .clouds import Search, Side, prepare, query_offsets


class Plan(NamedTuple):
    """A checked request. Without `radius_squared`, it is for the nearest points."""

    site: Site
    search: Search
    max_neighbors: int
    radius_squared: Optional[float]
    query_row: int

    def counts(self) -> Tensor:
        """Per graph, the most neighbours that one of its queries can get."""
        clouds = self.search.clouds
        return (clouds.last - clouds.first - int(clouds.skip_self)).clamp(max=self.max_neighbors)

    def max_edges(self) -> int:
        ptr = self.search.clouds.ptr
        return int((self.counts() * (ptr[1:] - ptr[:-1])).sum())

    def run(self) -> Tensor:
        clouds, queries, points = self.search
        device = clouds.queries.device
        total = self.max_edges()
        if total == 0:
            return torch.empty(2, 0, dtype=torch.long, device=device)
        if self.radius_squared is None:
            offsets = query_offsets(clouds, self.counts())
        else:
            offsets = offsets_of(
                neighbours.count_within(clouds, self.radius_squared, self.max_neighbors)
            )
            total = int(offsets[-1])
        _check_size(self, total)
        edges = offsets.new_empty(2, total)
        owners = edges[self.query_row]
        found = edges[1 - self.query_row]
        if self.radius_squared is None:
            k = int(self.counts().max())
            neighbours.k_nearest(clouds, k, offsets, found)
        elif len(found) > 0:
            neighbours.within(clouds, self.radius_squared, offsets, found)
        graphs.fill_owners(offsets, owners)
        if points.order is not None:
            found.copy_(points.order[found])
        if queries.order is not None:  # grouped by query, as for sorted input
            owners.copy_(queries.order[owners])
            edges = edges[:, stable_order(owners)]
        if points.order is None and queries.order is None:
            sizes = [len(clouds.queries), len(clouds.points)]
            bounds.note_ends(edges, sizes[::-1] if self.query_row else sizes)
        return edges


def plan(
    site: Site,
    x: Tensor,
    y: Optional[Tensor] = None,
    batch_x: Union[Tensor, Pointers, None] = None,
    batch_y: Union[Tensor, Pointers, None] = None,
    batch: Optional[Tensor] = None,
    batch_size: Optional[int] = None,
    k: Optional[int] = None,
    cosine: bool = False,
    r: Optional[float] = None,
    max_num_neighbors: int = 32,
    loop: bool = True,
    flow: str = "target_to_source",
    num_workers: int = 1,
    lenient: bool = False,
) -> Plan:
    """Check the arguments of any of the four functions, given by their names.

    `lenient` also takes a negative radius or limit, and what `prepare` says.
    """
    if lenient:
        r = None if r is None else abs(r)
        max_num_neighbors = len(x) if max_num_neighbors < 0 else max_num_neighbors
    if r is None and len(x) > 0 and (k is None or k < 0 or k != int(k)):
        site.refuse(
            f"k is {k}, but has to be a whole number of at least 0",
            "Ask for a neighbour",
            kind="bad value",
            value=k,
        )
    if r is not None and not r >= 0:
        site.refuse(
            f"r is {r}, but a radius is at least 0", "Pass a distance", kind="bad value", value=r
        )
    if max_num_neighbors < 0:
        site.refuse(
            f"max_num_neighbors is {max_num_neighbors}",
            "For no limit, pass len(x)",
            kind="bad value",
            value=max_num_neighbors,
        )
    if flow not in ("source_to_target", "target_to_source"):
        site.refuse(
            f"flow is {flow!r}",
            "Use 'source_to_target' or 'target_to_source'",
            kind="bad value",
            value=flow,
        )

    points = Side("x", x, "batch", batch) if y is None else Side("x", x, "batch_x", batch_x)
    queries = points if y is None else Side("y", y, "batch_y", batch_y)
    search = prepare(site, queries, points, lenient=lenient)
    for side, grouped in ((queries, search.query_graphs), (points, search.point_graphs)):
        if batch_size is None or not isinstance(side.batch, Tensor):
            continue
        if (grouped.ids >= batch_size).any():
            check_ids(
                site, side.batch_name, side.batch.long(), int(batch_size), "graphs (batch_size)"
            )
    clouds = search.clouds._replace(skip_self=not loop)
    if cosine:
        clouds = clouds._replace(
            queries=_directions(clouds.queries, 0), points=_directions(clouds.points, 1)
        )

    max_neighbors = int(min(max_num_neighbors if k is None else max(k, 0), len(x)))
    radius_squared = None if r is None else min(float(r) * float(r), sys.float_info.max)
    checked = Plan(
        site,
        search._replace(clouds=clouds),
        max_neighbors,
        radius_squared,
        int(flow == "source_to_target"),
    )
    if not surely_fits(max_neighbors * len(clouds.queries)):
        _check_size(
            checked,
            checked.max_edges()
            if radius_squared is None
            else _estimate(clouds, radius_squared, max_neighbors),
        )
    return checked


def _directions(points: Tensor, side: int) -> Tensor:
    """Unit vectors, which order by distance as by cosine. A zero vector is orthogonal to all."""
    points = points.to(widest_float(points.device))
    lengths = points.square().sum(1, keepdim=True).sqrt()
    spare = points.new_zeros(len(points), 2)
    spare[:, side] = lengths[:, 0] == 0
    return torch.cat([points / lengths.clamp(min=torch.finfo(points.dtype).tiny), spare], 1)


def _estimate(clouds: Clouds, radius_squared: float, max_neighbors: int) -> float:
    """A cautious guess from a few queries, since counting a hopeless request takes hours."""
    few, step = clouds.sampled()
    counts = neighbours.count_within(few, radius_squared, max_neighbors)
    return float(counts.sum() - counts.max()) * step  # one crowded query proves little


def _check_size(checked: Plan, edges: float) -> None:
    remedy = "Lower k" if checked.radius_squared is None else "Lower r or max_num_neighbors"
    check_fits(checked.site, edges, "edges", checked.search.clouds.queries.device, remedy)


def fake_edges(x: Tensor, *rest: Any) -> Tensor:
    return x.new_empty(2, unknown_size(), dtype=torch.long)


_BATCHES = "Tensor? batch_x, Tensor? batch_y"
_PARAMETERS = {
    "knn": f"Tensor x, Tensor y, int k, {_BATCHES}, bool cosine",
    "knn_graph": "Tensor x, int k, Tensor? batch, bool loop, str flow, bool cosine",
    "radius": f"Tensor x, Tensor y, float r, {_BATCHES}, int max_num_neighbors",
    "radius_graph": "Tensor x, float r, Tensor? batch, bool loop, int max_num_neighbors, str flow",
}


def _registered(name: str, lenient: bool = False) -> Any:
    parameters = f"{_PARAMETERS[name]}, SymInt? batch_size"
    names = [parameter.split()[1] for parameter in parameters.split(",")]

    def run(site: Site, *arguments: Any) -> Tensor:
        return plan(site, **dict(zip(names, arguments)), lenient=lenient).run()

    if lenient:
        return register(f"cluster_{name}({parameters}) -> Tensor", run, fake_edges, Site(name))
    return register(f"{name}({parameters}) -> Tensor", run, fake_edges)


knn, knn_graph, radius, radius_graph = map(_registered, _PARAMETERS)
lenient_knn, lenient_knn_graph, lenient_radius, lenient_radius_graph = (
    _registered(name, lenient=True) for name in _PARAMETERS
)
