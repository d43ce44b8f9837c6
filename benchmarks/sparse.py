"""The stand-in for torch_sparse beside the real package, on a graph of ogbn-arxiv's size."""

import torch
import torch_sparse as real
from timing import compare, main

from gnnguard.standins import torch_sparse as ours

NODES, EDGES, COLUMNS = 170_000, 2_300_000, 128


def edges(device):
    """In no order, with skewed degrees and some repeats."""
    row = (torch.rand(EDGES) ** 2 * NODES).long()
    return torch.stack([row, torch.randint(NODES, (EDGES,))]).to(device), torch.rand(EDGES).to(
        device
    )


def matrix(library, index, value):
    return library.SparseTensor.from_edge_index(index, value, (NODES, NODES))


def on_both(title, call, device):
    """`call` gets each library's matrix, whose layouts stay cached from one call to the next."""
    graph = edges(device)
    matrices = {"gnnguard": matrix(ours, *graph), "torch_sparse": matrix(real, *graph)}
    compare(title, {name: lambda adj=adj: call(adj) for name, adj in matrices.items()})


def matmul(device):
    x = torch.randn(NODES, COLUMNS, device=device, requires_grad=True)
    grad_output = torch.randn_like(x)
    for reduce in ("sum", "mean", "max"):

        def step(adj, reduce=reduce):
            torch.autograd.grad(adj.matmul(x, reduce), x, grad_output)

        on_both(f"matmul, {reduce}, forward and backward", step, device)


def sample_adj(device):
    for count, fanout in ((1024, 15), (16_384, 10)):
        seeds = torch.randperm(NODES)[:count]
        title = f"sample_adj, {fanout} neighbours of {count} nodes"
        on_both(title, lambda adj, s=seeds, k=fanout: adj.sample_adj(s, k), device)


def structure(device):
    graph = edges(device)
    libraries = {"gnnguard": ours, "torch_sparse": real}
    for title, call in {
        "construction": lambda library: matrix(library, *graph),
        "coalesce of an index and values": lambda library: library.coalesce(*graph, NODES, NODES),
    }.items():
        compare(title, {name: lambda c=call, m=module: c(m) for name, module in libraries.items()})
    rows = torch.randint(NODES, (NODES // 2,), device=device)
    on_both("coalesce of a matrix", lambda adj: adj.coalesce(), device)
    on_both("to_symmetric", lambda adj: adj.to_symmetric(), device)
    on_both("selecting half the rows", lambda adj: adj[rows], device)
    on_both("selecting 1,024 rows", lambda adj: adj[rows[:1024]], device)


if __name__ == "__main__":
    main([matmul, sample_adj, structure])
