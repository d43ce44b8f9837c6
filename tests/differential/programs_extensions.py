"""Programs on torch_scatter, and on the point-cloud ops of torch_cluster and PyG."""

import importlib

import torch
from draws import FLOATS, program

from gnnguard import ops

INF, NAN = float("inf"), float("nan")
REDUCTIONS = [name for name in ops.__all__ if name.startswith(("scatter", "segment", "gather"))]
SEARCHES = ("knn", "knn_graph", "radius", "radius_graph")


@program("torch_scatter", each=REDUCTIONS)
def reduction(draw, name):
    function = getattr(importlib.import_module("torch_scatter"), name)
    shape = [draw.size(draw.pick(0, 1, 1, 1)), *[draw.size(1)] * draw.pick(0, 1, 2)]
    special = (0.0, NAN) if "logsumexp" in name else (0.0, INF, -INF, NAN)
    src = draw.floats(*shape, dtype=draw.pick(*FLOATS), special=special)
    src = draw.strided((src.detach().nan_to_num(0, 1, -1) * 9).long()) if draw.chance(0.15) else src
    draw.declare("scatter.reductions", "no items", name.endswith(("mul", "coo")) and len(src) == 0)
    loser = INF if "min" in name else -INF
    degenerate = (
        name.startswith("segment")
        and not name.startswith(("segment_sum", "segment_add", "segment_mean"))
        and bool((src.isnan() | (src == loser) | (src.isinf() & (name.count("_") == 1))).any())
    ) or (name == "scatter_mul" and src.requires_grad and bool((src == 0).any()))
    draw.declare("scatter.gradients", "degenerate", degenerate)
    if name == "gather_csr":
        sizes = draw.randint(3, len(src))
        draw.declare("scatter.reductions", "no items", not sizes.any())
        return function(src, draw.strided(torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])))
    if name == "gather_coo":
        return function(
            src, draw.ids(len(src), draw.size(1) if len(src) else 0, [torch.long], True)
        )
    options = (
        {"reduce": draw.pick("sum", "mean", "min", "max")}
        if name.count("_") == name.startswith("segment")
        else {}
    )
    if name.endswith("csr"):
        draw.declare("scatter.gradients", "outside", applies=False)  # so whole ones with a gradient
        return function(src, draw.pointers(len(src), src.requires_grad or draw.chance()), **options)
    index = draw.ids(4, len(src), [torch.long], ordered=name.endswith("coo"))
    if "softmax" not in name:
        options["dim_size"] = draw.maybe(6)
        if draw.chance(0.2) and not src.requires_grad:
            options["out"] = src.new_ones(5, *shape[1:])
            picks = "min" in name or "max" in name or options.get("reduce") in ("min", "max")
            draw.declare("scatter.gradients", "out", name.endswith("coo") and picks)
    result = function(src, index, *[0] * name.startswith("scatter"), **options)
    if name == "scatter_std" and src.requires_grad:
        draw.declare("scatter.gradients", "degenerate", bool((result[index] == 0).any()))
    return result


def cloud(draw, count, dims, special=()):
    return draw.floats(
        count, *dims, dtype=torch.float64 if dims == (2,) else torch.float32, special=special
    )


def search(library, draw, name):
    dims, batched = draw.pick((), (1,), (2,), (3,), (3,), (17,)), draw.chance()
    x = cloud(draw, draw.size(), dims, special=(INF,))
    limit = draw.pick(1, 2, 20) if "knn" in name else draw.pick(0.0, 0.7, 5.0)
    batch = draw.batch(len(x)) if batched else None
    function = getattr(importlib.import_module(library), name)
    if name.endswith("graph"):
        return function(
            x, limit, batch, draw.chance(), flow=draw.pick("source_to_target", "target_to_source")
        )
    y = cloud(draw, draw.size(), dims)
    most = {} if "knn" in name else {"max_num_neighbors": draw.pick(1, 3, 32)}
    return function(x, y, limit, batch, draw.batch(len(y)) if batched else None, **most)


def farthest(library, draw):
    x = cloud(draw, draw.size(1), draw.pick((1,), (2,), (3,), (2, 2)))
    batch = draw.maybe(draw.batch(len(x), gaps=False))
    return importlib.import_module(library).fps(
        x, batch, draw.pick(0.1, 0.5, 1.0, 2.5), draw.chance()
    )


def nearest(library, draw):
    dims = draw.pick((), (2,), (3,))
    x, y = (cloud(draw, 2 * draw.size(1), dims).detach() for _ in range(2))
    halves = [torch.arange(2).repeat_interleave(len(points) // 2) for points in (x, y)]
    return importlib.import_module(library).nearest(x, y, *halves * draw.chance())


for _library, _version in (("torch_cluster", None), ("torch_geometric.nn", "2.0.4")):
    for _function, _each in ((search, SEARCHES), (farthest, [None]), (nearest, [None])):

        def _bound(draw, _library=_library, _function=_function, **name):
            return _function(_library, draw, **name)

        _bound.__name__ = _function.__name__
        program(_library, _version, _each)(_bound)


@program("torch_cluster")
def voxels(draw):
    dims = draw.pick(1, 2, 3)
    pos = draw.floats(draw.size(1), dims, dtype=draw.pick(*FLOATS), grad=False)
    pos = (pos * 20).long() if draw.chance(0.2) else pos
    size, start = (
        pos.new_full((dims,), draw.pick(1, 3)) / 4,
        pos.new_full((dims,), draw.pick(-20, 0)),
    )
    size = size if pos.is_floating_point() else pos.new_full((dims,), 3)
    return importlib.import_module("torch_cluster").grid_cluster(pos, size, draw.maybe(start))


@program("torch_cluster")
def matching(draw):
    nodes = draw.size(2)
    row, col = draw.edges(nodes, count=draw.size(1), dtypes=[torch.long])
    weight = draw.maybe(draw.floats(len(row), grad=False))
    return importlib.import_module("torch_cluster").graclus_cluster(
        row, col, weight, draw.maybe(nodes)
    )


@program("torch_cluster")
def walks(draw):
    nodes = draw.size(1)
    row, col = draw.edges(nodes, count=draw.size(1), dtypes=[torch.long]).contiguous()
    start = draw.ids(nodes, draw.size(1), [torch.long]).contiguous()
    return importlib.import_module("torch_cluster").random_walk(
        row, col, start, draw.size(1), num_nodes=draw.maybe(nodes)
    )


@program("torch_sparse", "0.6.16")
def sparse_samples(draw):
    nodes, extension = draw.size(1), importlib.import_module("torch_sparse")
    row = torch.arange(nodes).repeat(2)
    size = nodes, nodes
    matrix = extension.SparseTensor(row, None, draw.randint(nodes, len(row)), None, size)
    seeds = draw.ids(nodes, 2, [torch.long]).unique()
    draw.declare("sparse.samplers", "biased", applies=False)  # so every neighbour is taken
    sampled, ids = matrix.sample_adj(seeds, draw.pick(-1, 2, 9))
    return matrix.sample(3, draw.maybe(seeds)), sampled.nnz(), ids.sort()[0]


@program(
    "torch_sparse",
    "0.6.16",
    each=["neighbor_sample", "hetero_neighbor_sample", "ego_k_hop_sample_adj", "hgt_sample"],
)
def sampler_ops(draw, name):
    nodes, relation = draw.size(2), "a__to__a"
    ptr, ids = torch.arange(nodes + 1) * 2, draw.randint(nodes, 2 * nodes)
    seeds, fanout = draw.ids(nodes, 2, [torch.long]).unique(), draw.pick(-1, 2, 9)
    draw.declare("sparse.samplers", "biased", applies=False)  # so every neighbour is taken
    typed = {relation: ptr}, {relation: ids}, {"a": seeds}
    return getattr(torch.ops.torch_sparse, name)(
        *{
            "neighbor_sample": (ptr, ids, seeds, [fanout] * 2, False, draw.chance()),
            "hetero_neighbor_sample": (
                *(["a"], [("a", "to", "a")], *typed),
                *({relation: [fanout] * 2}, 2, False, draw.chance()),
            ),
            "ego_k_hop_sample_adj": (ptr, ids, seeds, 2, max(fanout, 2), False),
            "hgt_sample": (*typed, {"a": [3, 3]}, 2),
        }[name]
    )


@program("torch_sparse", "0.6.16", each=["sum", "mean", "min", "max"])
def sparse_product(draw, name):
    nodes, dtype = draw.size(1), draw.pick(*FLOATS, torch.bfloat16)
    row, col = draw.edges(nodes, dtypes=[torch.long]).contiguous()
    value = draw.maybe(draw.floats(len(row)))
    matrix = importlib.import_module("torch_sparse").SparseTensor(
        row, None, col, value, (nodes, nodes)
    )
    x = draw.floats(*draw.pick((), (2,)), nodes, 3, dtype=dtype)
    out = matrix.matmul(x, name).mul_(2)
    if not x.requires_grad:
        return out
    return out, torch.autograd.grad(out.square().sum(), x, create_graph=True)[0].detach()
