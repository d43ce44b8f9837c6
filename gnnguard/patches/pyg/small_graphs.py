"""Layers and transforms that need some nodes, or an edge between two of them."""

from __future__ import annotations

import copy
from typing import Any, Callable

import torch
from torch import Tensor
from torch_geometric.utils import get_laplacian, to_dense_adj

from ...core.ledger import globals_of
from ...core.patch import Patch
from ...guards.mode import on_cpu, readable
from ..empty_tensors import tolerating_empty_tensors
from ..expect import expect
from ..zero_rows import zero_link

PATCH = Patch(__name__)
_TRANSFORMS = "torch_geometric.transforms"
# ARPACK needs two rows more than the one eigenvalue that it is asked for.
_TOO_SMALL_FOR_ARPACK = 2


def _is_empty(value: Any) -> bool:
    return readable(value) and value.numel() == 0


@PATCH.wraps("torch_geometric.nn:ChebConv.__norm__")
def _scaled_laplacian(
    call: Callable[..., Any], edge_index: Any, normalization: Any, lambda_max: Any, **rest: Any
) -> Any:
    """A Laplacian of zeros stays one, whatever it is divided by."""
    if normalization is None and lambda_max is not None:
        lambda_max = lambda_max + (lambda_max == 0)
    elif lambda_max is None and readable(edge_index):
        is_zero = normalization is None and _joins_nothing(edge_index, rest["edge_weight"])
        if is_zero or rest["num_nodes"] == 0:
            PATCH.site("ChebConv").stepped_in()
            lambda_max = 1.0
    return call(edge_index=edge_index, normalization=normalization, lambda_max=lambda_max, **rest)


def _joins_nothing(edges: Tensor, weights: Any = None) -> bool:
    if edges.numel() == 0 or not on_cpu(edges):
        return edges.numel() == 0
    links = edges[0] != edges[1]
    if readable(weights) and weights.shape == links.shape and on_cpu(weights):
        links &= weights != 0
    return not links.any()


@PATCH.wraps("torch_geometric.nn:FeaStConv.forward")
def _reshapes(call: Callable[..., Any], self: Any, x: Any, **rest: Any) -> Any:
    if not (_is_empty(x) or _is_empty(rest.get("edge_index"))):
        return call(self, x, **rest)
    with tolerating_empty_tensors(PATCH.site(type(self).__name__)):
        return call(self, x, **rest)


def _memory_of_nothing(layer: Any, zeros: Callable[..., Tensor], given: dict[str, Any]) -> Any:
    graphs, clusters = given.get("batch_size") or 0, layer.num_clusters
    return zeros(graphs, clusters, layer.out_channels), zeros(graphs, 0, clusters)


def _no_clusters(layer: Any, zeros: Callable[..., Tensor], given: dict[str, Any]) -> Any:
    from torch_geometric.nn.pool.cluster_pool import UnpoolInfo

    edges, batch = given["edge_index"], given["batch"]
    return zeros(0, layer.in_channels), edges, batch, UnpoolInfo(edges, batch, batch)


# By layer: the release that brought it, and its result for no nodes.
_WITHOUT_NODES: dict[str, tuple[str | None, Callable[..., Any]]] = {
    "GPSConv": (None, lambda layer, zeros, _: zeros(0, layer.channels)),
    "MemPooling": (None, _memory_of_nothing),
    "ClusterPooling": ("2.6", _no_clusters),
    "LCMAggregation": (
        "2.4",
        lambda layer, zeros, given: zeros(given["dim_size"] or 0, layer.out_channels),
    ),
}


def _accepting_no_nodes(name: str, result: Callable[..., Any]) -> Callable[..., Any]:
    def forward(call: Callable[..., Any], self: Any, x: Any, **rest: Any) -> Any:
        if not _is_empty(x) or x.dim() != 2 or len(x) > 0 or rest.get("max_num_nodes"):
            return call(self, x, **rest)
        PATCH.site(name).stepped_in()
        link = zero_link([x, *self.parameters()])
        return result(self, lambda *shape: x.new_zeros(shape) + link, rest)

    return forward


for _name, (_since, _result) in _WITHOUT_NODES.items():
    PATCH.wraps(f"torch_geometric.nn:{_name}.forward", since=_since)(
        _accepting_no_nodes(_name, _result)
    )


@PATCH.wraps(f"{_TRANSFORMS}:LaplacianLambdaMax.forward|__call__")
def _lambda_max(call: Callable[..., Any], self: Any, data: Any) -> Any:
    try:
        return call(self, data)
    except (TypeError, ValueError, RuntimeError):
        count, edges = data.num_nodes, data.edge_index
        if not readable(edges) or not (count <= _TOO_SMALL_FOR_ARPACK or _joins_nothing(edges)):
            raise
    PATCH.site("LaplacianLambdaMax").stepped_in()
    weights = data.edge_attr
    if weights is not None and weights.numel() != edges.size(1):
        weights = None
    edges, values = get_laplacian(edges, weights, self.normalization, num_nodes=count)
    if not _joins_nothing(edges):
        values = torch.linalg.eigvals(to_dense_adj(edges, edge_attr=values.flatten())[0]).real
    data.lambda_max = float(values.max()) if count else 0.0
    return data


@PATCH.wraps(f"{_TRANSFORMS}:AddLaplacianEigenvectorPE.forward|__call__")
def _eigenvectors(call: Callable[..., Any], self: Any, data: Any) -> Any:
    """A graph of n nodes has n - 1 eigenvectors to give. Zeros stand for the others."""
    site, count = PATCH.site("AddLaplacianEigenvectorPE"), data.num_nodes
    if count is None or count > self.k or not readable(data.edge_index):
        return call(self, data)
    if count == 0:
        site.stepped_in()
    else:
        problem = f"is {self.k}, too many for a graph of {count} node(s), so the rest are zeros"
        site.repair("k", problem, "Leave out such graphs, or lower k")
    found = torch.zeros(count, 0)
    if count > 1:
        fewer = copy.copy(self)
        fewer.k, fewer.attr_name = count - 1, "eigenvectors"
        fewer.SPARSE_THRESHOLD = count + 1  # ARPACK cannot find them all
        found = call(fewer, copy.copy(data)).eigenvectors
    padded = torch.nn.functional.pad(found, (0, self.k - found.size(1)))
    return globals_of(call)["add_node_attr"](data, padded, self.attr_name)


@PATCH.wraps(f"{_TRANSFORMS}:GDC.forward|__call__")
def _diffusion(call: Callable[..., Any], self: Any, data: Any) -> Any:
    if data.num_nodes != 0 or not _is_empty(data.edge_index):
        return call(self, data)
    PATCH.site("GDC").stepped_in()
    data.edge_attr = torch.empty(0, device=data.edge_index.device)
    return data


@PATCH.wraps(f"{_TRANSFORMS}:GDC.diffusion_matrix_exact")
def _diffusion_matrix(
    call: Callable[..., Tensor], edge_index: Any, edge_weight: Any, num_nodes: int, **rest: Any
) -> Tensor:
    """Upstream squeezes a matrix of one entry to a number. A second node, apart, prevents that."""
    if num_nodes != 1:
        return call(edge_index=edge_index, edge_weight=edge_weight, num_nodes=num_nodes, **rest)
    PATCH.site("GDC").stepped_in()
    edges = torch.cat([edge_index, edge_index.new_ones(2, 1)], 1)
    weights = torch.cat([edge_weight, edge_weight.new_zeros(1)])
    return call(edge_index=edges, edge_weight=weights, num_nodes=2, **rest)[:1, :1]


def reproduce() -> None:
    from torch_geometric.nn import ChebConv

    conv = ChebConv(1, 1, K=2, normalization=None)
    out = conv(torch.ones(2, 1), torch.empty(2, 0, dtype=torch.long))
    expect(out.isfinite().all(), "ChebConv gives NaN on a graph without edges")
