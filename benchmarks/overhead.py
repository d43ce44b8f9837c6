"""What gnnguard adds to healthy training and to start-up, and the speed of `check`. Stack: any with PyG."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy
import torch
from timing import DATA, main, overhead
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader

import gnnguard


def train_on_cora(title, model, device):
    cora = numpy.load(DATA / "cora.npz")
    x, y, edges = (torch.from_numpy(cora[key]).to(device) for key in ("x", "y", "edge_index"))
    x, y, edges = x.float(), y.long(), edges.long()
    optimizer = torch.optim.Adam(model.to(device).parameters(), 0.01)

    def step():
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x, edges), y).backward()
        optimizer.step()

    overhead(title, step)


def gcn(device):
    train_on_cora("GCN step on Cora", nn.GCN(1433, 16, 2, 7), device)


def other_layers(device):
    """Attention and maxima are not fused by default."""
    train_on_cora("SAGE step on Cora", nn.GraphSAGE(1433, 16, 2, 7), device)
    train_on_cora("GAT step on Cora", nn.GAT(1433, 64, 2, 7, heads=8), device)
    train_on_cora("SAGE step with max on Cora", nn.GraphSAGE(1433, 16, 2, 7, aggr="max"), device)


def tiny_graph(device):
    x, edges = torch.rand(25, 16, device=device), torch.randint(25, (2, 54), device=device)
    for kind in (nn.GCN, nn.GraphSAGE, nn.GAT):
        model = kind(16, 64, 3).to(device)
        overhead(
            f"{kind.__name__} step on 25 nodes",
            lambda model=model: model(x, edges.clone()).sum().backward(),
            seconds=8,
        )


def minibatches(device):
    """They are sampled beforehand, since bare PyG needs an extension for that."""
    data = Data(torch.rand(100_000, 100), torch.randint(100_000, (2, 1_500_000)))
    loader = NeighborLoader(data, [10, 10], torch.arange(2048), batch_size=256)
    batches, model = [batch.to(device) for batch in loader], nn.GraphSAGE(100, 128, 2).to(device)

    def epoch():
        for batch in batches:
            model(batch.x, batch.edge_index.clone())[:256].sum().backward()

    overhead("SAGE on 8 sampled minibatches of 256 seeds", epoch)


def molecules(count):
    sizes = torch.randint(10, 40, (count,)).tolist()
    return [
        Data(
            x=torch.rand(n, 9),
            edge_index=torch.randint(n, (2, 2 * n)),
            edge_attr=torch.rand(2 * n, 3),
            y=torch.rand(1),
        )
        for n in sizes
    ]


def check(device):
    graphs = molecules(1000) * 100
    start = time.perf_counter()
    gnnguard.check(graphs)
    print(f"gnnguard.check of 100,000 molecule-sized graphs: {time.perf_counter() - start:.1f} s")


def start_up(device):
    def seconds(setup, statement, **env):
        code = f"import time; {setup}; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        return float(
            subprocess.check_output([sys.executable, "-c", code], env={**os.environ, **env})
        )

    imports = [seconds("pass", "import gnnguard") for _ in range(9)]
    print(f"import gnnguard: {statistics.median(imports) * 1e3:.0f} ms")
    setup = (
        "import torch; from gnnguard import ops; x = torch.rand(99, 3); big = torch.rand(99999, 3)"
    )
    calls = (
        "nearest(x, x)",
        "knn(big, big, 9)",
        "radius(x, x, 1)",
        "fps(big, ratio=0.01)",
        "scatter_max(x, x.long())",
    )
    for statement in (f"ops.{call}" for call in calls):
        with tempfile.TemporaryDirectory() as cache:
            first, later = (seconds(setup, statement, NUMBA_CACHE_DIR=cache) for _ in range(2))
        print(f"{statement}: first ever {first:.1f} s, first in a later process {later:.1f} s")


if __name__ == "__main__":
    main([gcn, other_layers, tiny_graph, minibatches, check, start_up])
