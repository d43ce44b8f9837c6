"""gnnguard's sampler beside GraphBolt's native one. Stack: torch2.3."""

import dgl.graphbolt as gb
import torch
from timing import compare, main, switch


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


if __name__ == "__main__":
    main([sampler])
