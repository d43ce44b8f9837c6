"""GraphBolt on gnnguard's kernels and on its own, and what the guards add in DGL. Stack: torch2.3."""

import dgl
import dgl.graphbolt as gb
import numpy
import torch
from timing import DATA, compare, main, overhead, switch


def random_graph(device, nodes=500_000, edges=10_000_000):
    targets = torch.randint(nodes, (edges,)).sort()[0]
    indptr = torch.searchsorted(targets, torch.arange(nodes + 1))
    return gb.fused_csc_sampling_graph(indptr, torch.randint(nodes, (edges,))).to(device)


def sampler(device):
    graph = random_graph(device)
    seeds = torch.randperm(graph.total_num_nodes, device=device)[:100_000]

    def sample():
        return graph.sample_neighbors(seeds, torch.tensor([10]))

    title = "sample_neighbors, 100,000 seeds, fanout 10, 10 million edges"
    compare(title, {"gnnguard": sample, "GraphBolt": sample}, prepare=switch)


def epoch(device):
    graph = random_graph(device)
    seeds = gb.ItemSet(torch.randperm(graph.total_num_nodes, device=device)[:50_000], names="seeds")
    loader = gb.DataLoader(gb.ItemSampler(seeds, 1024).sample_neighbor(graph, [10, 10]))

    def run():
        return sum(1 for _ in loader)

    title = "epoch of 50,000 seeds, fanouts 10, 10, batch 1,024, 10 million edges"
    compare(title, {"gnnguard": run, "GraphBolt": run}, prepare=switch)


def codex():
    data = numpy.load(DATA / "codex_s.npz")
    ends, edges = data["edge_ptr"].tolist(), torch.from_numpy(data["edge_index"]).long()
    relations = {
        tuple(map(str, t)): tuple(edges[:, a:b])
        for t, a, b in zip(data["edge_types"], ends, ends[1:])
    }
    return dgl.heterograph(
        relations, dict(zip(map(str, data["node_types"]), data["num_nodes"].tolist()))
    )


def rgcn_overhead(device):
    graph = codex().to(device)
    x = {ntype: torch.rand(graph.num_nodes(ntype), 32, device=device) for ntype in graph.ntypes}
    layers = torch.nn.ModuleList(
        dgl.nn.HeteroGraphConv(
            {etype: dgl.nn.GraphConv(32, 32) for etype in graph.canonical_etypes}
        )
        for _ in range(2)
    ).to(device)
    optimizer = torch.optim.Adam(layers.parameters())

    def step():
        optimizer.zero_grad()
        sum(h.square().mean() for h in layers[1](graph, layers[0](graph, x)).values()).backward()
        optimizer.step()

    overhead("R-GCN step on CoDEx-S", step)


def sampling_overhead(device):
    graph = dgl.graph(tuple(torch.randint(100_000, (2, 2_000_000))))
    sampler = dgl.dataloading.NeighborSampler([10, 10])
    loader = dgl.dataloading.DataLoader(graph, torch.arange(20_000), sampler, batch_size=1024)
    overhead(
        "dgl.dataloading epoch of 20,000 seeds, fanouts 10, 10", lambda: sum(1 for _ in loader)
    )


if __name__ == "__main__":
    main([sampler, epoch, rgcn_overhead, sampling_overhead])
