"""Programs that save and open today's files, through the entry points that watch for old ones."""

import copy
import pickle

import torch
from draws import program


@program("torch_geometric", "2.3.1")
def stored_data(draw):
    from torch_geometric.data import Batch, Data, InMemoryDataset

    counts = [draw.size(1) for _ in range(draw.pick(1, 3))]
    samples = [
        Data(x=draw.floats(nodes, 2, grad=False), edge_index=draw.edges(nodes, dtypes=[torch.long]))
        for nodes in counts
    ]
    for sample in samples:
        sample.names = ["only one"]
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = pickle.loads(pickle.dumps(dataset.collate(samples)))
    batch = pickle.loads(pickle.dumps(Batch.from_data_list(samples)))
    return [data.to_dict() for data in (*dataset, batch, batch[0])], sorted(vars(batch))


@program("torch_geometric", "2.3.1", each=("GCNConv", "GATConv", "GENConv", "LEConv", "TAGConv"))
def stored_layer(draw, name):
    from torch_geometric import nn

    source, nodes = getattr(nn, name)(3, 2), draw.size(2)
    conv = draw.module(getattr(nn, name)(3, 2))
    state = source.state_dict()
    if draw.chance():
        del state[draw.pick(*state)]
    unmatched = conv.load_state_dict(state, strict=False)
    twin = draw.module(pickle.loads(pickle.dumps(copy.deepcopy(conv))))
    edges = draw.edges(nodes, dtypes=[torch.long])
    return twin(draw.floats(nodes, 3), edges), unmatched, sorted(vars(twin))


@program("dgl", "1.1.3")
def stored_graph_and_layer(draw):
    import dgl.nn

    nodes, kind = draw.size(1), draw.pick("mean", "gcn")
    graph = dgl.graph(tuple(draw.edges(nodes, dtypes=[torch.long]).contiguous()), num_nodes=nodes)
    graph.ndata["h"] = draw.floats(nodes, 3, grad=False)
    graph = pickle.loads(pickle.dumps(graph))
    conv = dgl.nn.SAGEConv(3, 2, kind, bias=draw.chance())
    twin = draw.module(pickle.loads(pickle.dumps(conv)))
    twin.load_state_dict(conv.state_dict())
    return twin(graph, graph.ndata["h"]), graph.edges(), list(twin.state_dict())
