"""Training steps of three layers, forward and backward, bare and guarded. Stack: pip."""

import ctypes
import itertools
import multiprocessing
import re
import warnings
from pathlib import Path

import torch
from timing import in_ms, main, median_times
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import degree, to_torch_csr_tensor

import gnnguard
import gnnguard.ops

NODES, EDGES, WIDTH = 40_000, 560_000, 128
M_MMAP_THRESHOLD = -3
NEEDED_TO_IMPORT = ["dgl.graphbolt_library", "dgl.sparse_library", "dgl.torchdata"]
Linear, ReLU, Sequential = torch.nn.Linear, torch.nn.ReLU, torch.nn.Sequential


class OwnLayer(nn.MessagePassing):
    def __init__(self):
        super().__init__()
        self.lin = Linear(WIDTH, WIDTH)

    def forward(self, x, edge_index):
        source, target = edge_index
        scale = degree(target, len(x)).clamp(min=1).rsqrt()
        return self.propagate(edge_index, x=self.lin(x), norm=scale[source] * scale[target])

    def message(self, x_j, norm):
        return norm.view(-1, 1) * x_j


class Stack(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layers = torch.nn.ModuleList(layer() for _ in range(3))

    def forward(self, x, graph):
        for layer in self.layers:
            if isinstance(layer, nn.MessagePassing):
                x = layer(x, graph).relu()
            else:
                x = (layer(x) if graph is None else layer(graph, x).flatten(1)).relu()
        return x


def skewed(device, scale=1):
    """The node of rank r is an end of an edge with a chance that falls as 1 / sqrt(r)."""
    nodes = int(NODES * scale)
    ranks = (torch.rand(2, int(EDGES * scale)).square() * nodes).long().clamp(max=nodes - 1)
    return torch.randn(nodes, WIDTH, device=device), torch.randperm(nodes)[ranks].to(device)


def clouds(device):
    points = torch.rand(16 * 1024, 3, device=device)
    batch = torch.arange(len(points), device=device) // 1024
    return torch.randn(len(points), 64, device=device), gnnguard.ops.knn_graph(points, 20, batch)


def as_dgl(device, scale=1):
    import dgl

    x, edges = skewed(device, scale)
    return x, dgl.graph(tuple(edges), num_nodes=len(x)).add_self_loop()


def as_adjacency(device):
    x, edges = skewed(device)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return x, to_torch_csr_tensor(edges.flip(0), size=len(x))


def in_dgl(name, *arguments):
    import dgl.nn

    return getattr(dgl.nn, name)(*arguments)


def gin_layer():
    return nn.GINConv(Sequential(Linear(WIDTH, WIDTH), ReLU(), Linear(WIDTH, WIDTH)))


LAYERS = {
    "GCN": lambda: nn.GCNConv(WIDTH, WIDTH),
    "SAGE": lambda: nn.SAGEConv(WIDTH, WIDTH),
    "GIN": gin_layer,
    "A user's layer": OwnLayer,
    "GAT": lambda: nn.GATConv(WIDTH, WIDTH // 4, 4),
    "GATv2": lambda: nn.GATv2Conv(WIDTH, WIDTH // 4, 4),
    "Transformer": lambda: nn.TransformerConv(WIDTH, WIDTH // 4, 4),
    "EdgeConv": lambda: nn.EdgeConv(Sequential(Linear(128, 64), ReLU())),
    "DGL's GraphConv": lambda: in_dgl("GraphConv", WIDTH, WIDTH),
    "DGL's GATConv": lambda: in_dgl("GATConv", WIDTH, WIDTH // 4, 4),
    "Linear": lambda: Linear(WIDTH, WIDTH),
}


def step_of(name, device, graph=None, compiled=False):
    usual = as_dgl if "DGL" in name else clouds if name == "EdgeConv" else skewed
    torch.manual_seed(0)
    x, edges = (graph or usual)(device)
    model = Stack(LAYERS[name]).to(device)
    run = torch.compile(model) if compiled else model
    x.requires_grad_()

    def step():
        model.zero_grad()
        x.grad = None
        run(x, None if name == "Linear" else edges).sum().backward()

    return step


def least_setting(device):
    """A GPU fuses nothing by default."""
    return "auto" if device.type == "cpu" else "always"


def switch(setting):
    gnnguard.enable(only=NEEDED_TO_IMPORT) if setting is None else gnnguard.enable(kernels=setting)


def row(title, setting, step, peers=None, seconds=4):
    rivals = {"gnnguard": step, "bare": step, **(peers or {})}
    times = median_times(
        rivals, seconds, lambda name: switch(setting if name == "gnnguard" else None)
    )
    ours = times.pop("gnnguard")
    others = ", ".join(f"{name} {in_ms(t)} ({t / ours:.2f}x)" for name, t in times.items())
    print(f"| {title} | {setting} | {in_ms(ours)} | {others} |", flush=True)


def gcn(device):
    names = ("DGL's GraphConv", "Linear") if device.type == "cpu" else ("Linear",)
    peers = {name: step_of(name, device) for name in names}
    row("GCN", least_setting(device), step_of("GCN", device), peers)


def sage_and_gin(device):
    for name in ("SAGE", "GIN"):
        row(name, least_setting(device), step_of(name, device))


def small_graphs(device):
    graphs = [
        Data(torch.rand(25, 16), torch.randint(25, (2, 54)), y=torch.rand(1)) for _ in range(4096)
    ]
    loader, model = DataLoader(graphs, 128), nn.GCN(16, WIDTH, 3).to(device)
    optimizer = torch.optim.Adam(model.parameters())

    def epoch():
        for batch in loader:
            batch = batch.to(device)
            optimizer.zero_grad()
            pooled = nn.global_mean_pool(model(batch.x, batch.edge_index), batch.batch)
            (pooled[:, 0] - batch.y).square().mean().backward()
            optimizer.step()

    row("An epoch of 4,096 graphs", "auto", epoch)


def own_layer(device):
    row("A user's layer", "always", step_of("A user's layer", device))


def attention(device):
    for name in ("GAT", "GATv2", "Transformer"):
        row(name, "always", step_of(name, device))


def edge_conv(device):
    row("EdgeConv", "always", step_of("EdgeConv", device))


def dgl_layers(device):
    for name in ("DGL's GATConv", "DGL's GraphConv"):
        row(name, "always", step_of(name, device))


def other_ways(device):
    """PyG's own remedies. `torch.compile` needs a C++ compiler, and about a minute for each."""
    for name, setting in (
        ("GCN", "auto"),
        ("SAGE", "auto"),
        ("GAT", "always"),
        ("EdgeConv", "always"),
    ):
        peers = {"torch.compile": step_of(name, device, compiled=True)}
        if name != "EdgeConv":
            peers["sparse adjacency"] = step_of(name, device, as_adjacency)
        row(name, setting, step_of(name, device), peers, seconds=2)


def growth(device):
    """Three `Linear`s alone show what the larger tensors cost any model."""
    for name, setting in (("GCN", "auto"), ("GAT", "always"), ("Linear", "auto")):
        switch(setting)
        steps = {n: step_of(name, device, lambda d, n=n: skewed(d, n)) for n in (1, 10)}
        times = median_times(steps, 2)
        print(f"{name} at ten times the nodes and edges: {times[10] / times[1]:.1f} times the time")


def _resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _peak(name, setting, returns_blocks):
    """Beyond the input and the loaded code, and with what gnnguard keeps between steps."""
    if returns_blocks:  # by default glibc keeps freed blocks of up to 32 MB, and seldom reuses them
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**17)
    switch(setting)
    step_of(name, "cpu")()
    step = step_of(name, "cpu")
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident("VmRSS")
    step()
    step()
    return _resident("VmHWM") - before


def memory(device):
    """Each in a fresh process, on Linux."""
    cases = (
        ("GCN", "auto"),
        ("GAT", "always"),
        ("EdgeConv", "always"),
        ("DGL's GraphConv", "always"),
    )
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for (name, setting), kind in itertools.product(cases, ("resident", "in use")):
            jobs = ((name, each, kind == "in use") for each in (setting, None))
            ours, bare = (pool.apply(_peak, job) for job in jobs)
            print(f"{name}, peak {kind}: gnnguard {ours:.0f} MB, bare {bare:.0f} MB", flush=True)


if __name__ == "__main__":
    speeds = [gcn, sage_and_gin, small_graphs, own_layer, attention, edge_conv, dgl_layers]
    main([*speeds, other_ways, growth, memory])
