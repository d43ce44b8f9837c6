"""Kernels and guards on a GPU, beside torch_cluster and torch_scatter if they are installed."""

import importlib
import importlib.util
from functools import partial
from unittest import mock

import torch
from timing import compare, main, overhead
from torch_geometric import nn

import gnnguard
from gnnguard import kernels, ops
from gnnguard.core.site import Site
from gnnguard.graph.sampling.edges import pick_edges
from gnnguard.kernels.layout import Picking

gnnguard.disable()  # the peers run bare
QUICK = {"seconds": 0.1, "turn": 0.02, "pause": 0}


def in_plain_torch(call):
    with mock.patch.object(
        kernels, "run", lambda name, _, *rest: kernels.load("reference", name)(*rest)
    ):
        return call()


def against(package, title, name, *arguments):
    ours = partial(getattr(ops, name), *arguments)
    if importlib.util.find_spec(package):
        peer = {package: partial(getattr(importlib.import_module(package), name), *arguments)}
    else:
        peer = {"plain torch": partial(in_plain_torch, ours)}
    compare(f"{name}, {title}", {"gnnguard": ours, **peer}, **QUICK)


def clouds(count, size, device, dims=3):
    batch = torch.arange(count, device=device).repeat_interleave(size)
    return torch.rand(count * size, dims, device=device), batch


def points(device):
    run = partial(against, "torch_cluster")
    (x, batch), (y, batch_y) = clouds(32, 1024, device), clouds(32, 256, device)
    wide, large = clouds(32, 1024, device, 64)[0], torch.rand(100_000, 3, device=device)
    run("32 x 1,024 -> 256", "nearest", x, y, batch, batch_y)
    run("100,000 -> 25,000", "nearest", large, large[::4] + 0.001)
    run("32 x 1,024 in 3-D, k = 20", "knn", x, x, 20, batch, batch)
    run("32 x 1,024 in 3-D, k = 64", "knn", x, x, 64, batch, batch)
    run("32 x 1,024 in 64-D, k = 20", "knn", wide, wide, 20, batch, batch)
    run("100,000, k = 16", "knn", large, large, 16)
    run("32 x 1,024, k = 20", "knn_graph", x, 20, batch)
    run("32 x 1,024, r = 0.2, cap 64", "radius", x, x, 0.2, batch, batch, 64)
    run("100,000, r = 0.03, cap 32", "radius", large, large, 0.03)
    molecules, molecule = clouds(512, 20, device)
    run("512 x 20, r = 0.5", "radius_graph", molecules, 0.5, molecule)
    run("32 x 1,024, ratio 0.5", "fps", x, batch, 0.5)
    run("100,000 -> 1,000", "fps", large, None, 0.01)


def reductions(device):
    for items, groups in ((1_000_000, 50_000), (10_000, 2_700)):
        src = torch.rand(items, 64, device=device)
        index = torch.randint(groups, (items,), device=device)
        ordered = index.sort()[0]
        ptr = torch.searchsorted(ordered, torch.arange(groups + 1, device=device))
        run = partial(against, "torch_scatter", f"{items:,} x 64 -> {groups:,}")
        for name in ("scatter_sum", "scatter_mean", "scatter_max"):
            run(name, src, index, 0, None, groups)
        run("scatter_softmax", src, index, 0, groups)
        for reduce in ("sum", "mean", "max"):
            run(f"segment_{reduce}_csr", src, ptr)
        for reduce in ("sum", "max"):
            run(f"segment_{reduce}_coo", src, ordered, None, groups)


def walks(device, nodes=100_000):
    row, col = torch.randint(nodes, (2, 2_000_000), device=device)
    start = torch.arange(nodes, device=device)
    for p, q in ((1.0, 1.0), (0.5, 2.0)):
        title = f"100,000 x 20 steps on 2 million edges, p = {p}, q = {q}"
        against("torch_cluster", title, "random_walk", row, col, start, 20, p, q, True, nodes)


def sampling(device, seeds=100_000):
    ptr = torch.randint(100, (seeds + 1,), device=device).cumsum(0)
    fanouts, weights = torch.full_like(ptr[1:], 10), torch.rand(int(ptr[-1]), device=device)
    for title, given in (("uniform", None), ("weighted", weights)):
        ours = partial(
            pick_edges, Site("pick"), Picking(ptr[:-1], ptr[1:], fanouts, False, given, 1)
        )
        rivals = {"gnnguard": ours, "plain torch": partial(in_plain_torch, ours)}
        compare(f"10 of about 50 edges for 100,000 seeds, {title}", rivals, **QUICK)


LAYERS = {
    "GCN": lambda: nn.GCNConv(64, 64),
    "SAGE with max": lambda: nn.SAGEConv(64, 64, aggr="max"),
    "GAT": lambda: nn.GATConv(64, 16, heads=4),
    "Transformer": lambda: nn.TransformerConv(64, 16, heads=4),
    "EdgeConv": lambda: nn.EdgeConv(torch.nn.Linear(128, 64)),
}


def guards(device):
    for nodes, edges in ((2_700, 10_000), (170_000, 1_200_000)):
        x = torch.rand(nodes, 64, device=device)
        edge_index = torch.randint(nodes, (2, edges), device=device)
        for name, make in LAYERS.items():
            layers = torch.nn.ModuleList(make() for _ in range(3)).to(device)
            optimizer = torch.optim.Adam(layers.parameters())

            def step(rows=x, edge_index=edge_index, layers=layers, optimizer=optimizer):
                optimizer.zero_grad()
                for layer in layers:
                    rows = layer(rows, edge_index).relu()
                rows.square().mean().backward()
                optimizer.step()

            overhead(f"3 layers of {name}, {edges:,} edges", step, seconds=2, turn=0.06)
    gnnguard.disable()


if __name__ == "__main__":
    main([points, reductions, walks, sampling, guards], "cuda")
