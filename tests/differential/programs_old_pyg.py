"""Today's spellings, on the functions and classes that also take the old ones."""

import torch
from draws import program

PYG = "torch_geometric", "2.3.1"


@program(*PYG)
def own_layer(draw):
    from torch_geometric.nn import MessagePassing, Sequential, aggr

    class Scaled(MessagePassing):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x, scale=2.0)

        def message(self, x_i, x_j, scale):
            return (x_j - x_i / 3) * scale

    class Generic(Scaled):
        def propagate(self, edge_index, **kwargs):
            return MessagePassing.propagate(self, edge_index, **kwargs)

    nodes = draw.size(1)
    layer = draw.pick(Scaled, Generic)(draw.pick("add", "mean", "max"))
    if draw.chance(0.3):
        layer.aggr_module = aggr.MinAggregation()
    x = draw.floats(*draw.pick((), (1,), (nodes,), (3,)), nodes, 2)
    edges = draw.edges(nodes, dtypes=[torch.long])
    state = torch.get_rng_state()
    model = Sequential("x, e", [(layer, "x, e -> x")]) if draw.chance(0.2) else layer
    assert torch.equal(state, torch.get_rng_state())
    return model(x, edges)


@program(*PYG)
def own_graph(draw):
    from torch_geometric.data import Batch, Data

    class Linked(Data):
        def __inc__(self, key, value, *args, **kwargs):
            return 10 if key == "link" else super().__inc__(key, value, *args, **kwargs)

    graphs = [Linked(x=draw.floats(draw.size(1), 2), link=draw.randint(9, 2)) for _ in range(3)]
    batch = Batch.from_data_list(graphs)
    probes = [hasattr(batch, name) for name in ("normal", "__slices__", "__num_nodes__")]
    return batch.to_dict(), probes, callable(batch.keys), "normal" in dir(Data())
