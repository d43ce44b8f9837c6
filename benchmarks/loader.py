"""gnnguard's neighbour sampler beside pyg-lib's. Stack: torch2.7."""

import torch
from timing import compare, main, switch
from torch_geometric.data import Data
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput


def sampling_call(edges, seeds):
    data = Data(edge_index=torch.randint(edges // 20, (2, edges)), num_nodes=edges // 20)
    sampler = NeighborSampler(data, [15, 10, 5])
    request = NodeSamplerInput(None, torch.randperm(data.num_nodes)[:seeds])
    return lambda: sampler.sample_from_nodes(request)


def sampler(device):
    sample = sampling_call(10_000_000, 1024)
    title = "sampling 1,024 seeds, fanouts 15, 10, 5, from 10 million edges"
    compare(title, {"gnnguard": sample, "pyg-lib": sample}, prepare=switch)


if __name__ == "__main__":
    main([sampler])
