"""PyG's neighbour sampling and link splits, on gnnguard's kernels and on upstream's. Stack: torch2.7."""

from functools import partial

import torch
from timing import compare, main, switch
from torch_geometric.data import Data
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import to_undirected


def sampling_call(edges, seeds):
    data = Data(edge_index=torch.randint(edges // 20, (2, edges)), num_nodes=edges // 20)
    sampler = NeighborSampler(data, [15, 10, 5])
    request = NodeSamplerInput(None, torch.randperm(data.num_nodes)[:seeds])
    return lambda: sampler.sample_from_nodes(request)


def sampler(device):
    sample = sampling_call(10_000_000, 1024)
    title = "sampling 1,024 seeds, fanouts 15, 10, 5, from 10 million edges"
    compare(title, {"gnnguard": sample, "pyg-lib": sample}, prepare=switch)


def link_split(device):
    half = torch.randint(200_000, (2, 1_000_000), device=device)
    data = Data(edge_index=to_undirected(half), num_nodes=200_000)
    for undirected in (False, True):
        split = partial(RandomLinkSplit(is_undirected=undirected), data)
        title = f"RandomLinkSplit(is_undirected={undirected}), 2 million edges"
        compare(title, {"gnnguard": split, "PyG": split}, prepare=switch)


if __name__ == "__main__":
    main([sampler, link_split])
