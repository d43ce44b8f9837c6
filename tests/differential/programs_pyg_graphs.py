"""Programs that change, split and convert PyG's graphs."""

import tempfile

import torch
from draws import program
from support import older

PYG = "torch_geometric", "2.3.1"
LONG = [torch.long]


def graph(draw, least=1, **per_edge):
    """With only the edge attributes that are asked for, by their widths."""
    from torch_geometric.data import Data

    nodes = draw.size(least)
    edges = draw.edges(nodes, count=draw.size(2), dtypes=LONG).contiguous()
    data = Data(x=draw.floats(nodes, 2), pos=draw.floats(nodes, 2, grad=False), edge_index=edges)
    for name, width in per_edge.items():
        if draw.chance(0.8):
            data[name] = draw.floats(edges.size(1), *width, low=0.1, grad=False).contiguous()
    return data


WEIGHT, ATTR = {"edge_weight": ()}, {"edge_attr": (2,)}
# The release that brought each, its arguments, and the attributes that it sees to itself.
EDGE_TRANSFORMS = {
    "AddSelfLoops": ("2.3", (), WEIGHT),
    "AddRemainingSelfLoops": ("2.4", (), WEIGHT),
    "RemoveSelfLoops": ("2.6", (), WEIGHT),
    "GCNNorm": ("2.3", (), WEIGHT),
    "HalfHop": ("2.4", (0.5, 0.5), {}),
    "RemoveDuplicatedEdges": ("2.3", (), {**WEIGHT, **ATTR}),
    "TwoHop": ("2.3", (), ATTR),
    "KNNGraph": ("2.3", (2,), ATTR),
    "RadiusGraph": ("2.3", (0.8,), ATTR),
    "GDC": ("2.3", (), {"edge_attr": ()}),
    "Delaunay": ("2.3", (), WEIGHT),
    "ToUndirected": ("2.3", (), {**WEIGHT, **ATTR}),
    "ToDense": ("2.3", (20,), ATTR),
    "Pad": ("2.3", (20,), ATTR),
    "VirtualNode": ("2.3", (), {**WEIGHT, **ATTR}),
    "RemoveIsolatedNodes": ("2.3", (), ATTR),
    "AddRandomWalkPE": ("2.3", (3,), ATTR),
}


def edge_transform(draw, name):
    from torch_geometric import transforms

    _, arguments, attributes = EDGE_TRANSFORMS[name]
    data = graph(draw, 4 if name == "Delaunay" else 2, **attributes)
    data.y = torch.tensor([1])
    return getattr(transforms, name)(*arguments)(data).to_dict()


for _name, (_since, *_) in EDGE_TRANSFORMS.items():
    program("torch_geometric", max(_since, PYG[1]), [_name])(edge_transform)


@program(*PYG)
def meshes_and_clouds(draw):
    from torch_geometric import transforms
    from torch_geometric.data import Data

    pos = draw.floats(draw.size(3), 3, grad=False)
    face = torch.stack([draw.randint(len(pos), 4) for _ in range(3)])
    return (
        transforms.FaceToEdge(draw.chance())(Data(pos=pos, face=face)).to_dict(),
        transforms.FixedPoints(4)(Data(pos=pos)).to_dict(),
    )


@program(*PYG)
def line_graph(draw):
    from torch_geometric import transforms, utils
    from torch_geometric.data import Data

    nodes = draw.size(3)
    edges = utils.remove_self_loops(draw.edges(nodes, count=draw.size(3), dtypes=LONG))[0]
    edges = draw.pick(utils.coalesce, utils.to_undirected)(edges)
    data = Data(edge_index=edges, edge_attr=draw.floats(edges.size(1), 2), num_nodes=nodes)
    return transforms.LineGraph(draw.chance(0.3))(data).to_dict()


@program(*PYG)
def largest_eigenvalue(draw):
    from torch_geometric import transforms

    data = transforms.LaplacianLambdaMax(draw.pick(None, "sym"))(graph(draw, 5))
    return sorted(data.to_dict())  # ARPACK starts from a vector of its own choice


@program(*PYG)
def eigenvectors(draw):
    from torch_geometric import transforms

    is_dense = not older("torch_geometric", "2.4")  # or else ARPACK picks its own start
    found = transforms.AddLaplacianEigenvectorPE(2)(graph(draw, 8)).laplacian_eigenvector_pe
    return found if is_dense else found.shape


@program(*PYG)
def methods_of_data(draw):
    data = graph(draw, **ATTR)
    subset = draw.ids(data.num_nodes, 3, LONG).unique()
    return data.subgraph(subset).to_dict(), data.edge_attrs(), data.coalesce().to_dict()


@program("torch_geometric", "2.5")
def by_time(draw):
    data, of_nodes = graph(draw, **ATTR), draw.chance(0.3)
    draw.declare("pyg.node_attributes", "times", data.num_nodes == data.num_edges)
    if of_nodes:
        data.time, data.edge_index = draw.randint(9, data.num_nodes), None
    else:
        data.time = draw.randint(9, data.num_edges)
    return [each.to_dict() for each in (data.sort_by_time(), data.up_to(4), data.snapshot(2, 6))]


@program("torch_geometric", "2.5")
def edges_of_early_nodes(draw):
    """The nodes are in order and only those without edges go, so upstream's ids stay right."""
    data = graph(draw, **ATTR)
    times = draw.randint(5, data.num_nodes).sort()[0]
    data.time, data.pos = torch.cat([times, torch.tensor([7, 8])]), None
    data.x = draw.floats(len(data.time), 2)
    draw.declare("pyg.node_attributes", "times", data.num_nodes == data.num_edges)
    return [each.to_dict() for each in (data.up_to(4), data.snapshot(0, 7))]


@program(*PYG)
def saint_sampler(draw):
    from torch_geometric.loader import GraphSAINTNodeSampler

    data = graph(draw, **ATTR).detach()
    draw.declare("pyg.attribute_kinds", "same length", data.num_nodes == data.num_edges)
    return [batch.to_dict() for batch in GraphSAINTNodeSampler(data, 3, log=False)]


@program(*PYG)
def edge_dropout(draw):
    from torch_geometric import utils

    edges, undirected = draw.edges(draw.size(1), dtypes=LONG), draw.chance()
    draw.declare("pyg.doubled_loops", "loops", undirected and bool((edges[0] == edges[1]).any()))
    options = {"force_undirected": undirected, "training": draw.chance(0.8)}
    return (
        utils.dropout_edge(edges, 0.3, **options),
        utils.dropout_adj(edges, draw.floats(edges.size(1)), 0.3, **options),
    )


@program(*PYG)
def directed_hops(draw):
    from torch_geometric import utils

    nodes, hops = draw.size(1), draw.pick(0, 1, 1, 2)
    draw.declare("pyg.k_hop", "hops", hops != 1 and older("torch_geometric", "2.7"))
    edges = draw.edges(nodes, dtypes=LONG)
    return utils.k_hop_subgraph(0, hops, edges, draw.chance(), nodes, directed=True)


@program(*PYG)
def batch_into_graphs(draw):
    from torch_geometric.data import Batch

    batch = Batch.from_data_list([graph(draw) for _ in range(draw.size(1))])
    if draw.chance():  # values may change, while the rows stay
        batch.x = batch.x * 2
    graphs = [*batch.to_data_list(), *batch.index_select([0, 0]), batch.get_example(0)]
    return [each.to_dict() for each in graphs]


@program("torch_geometric", "2.4")
def whole_dataset_on_disk(draw):
    from torch_geometric.data import OnDiskDataset
    from torch_geometric.loader import DataLoader

    with tempfile.TemporaryDirectory() as folder:
        dataset = OnDiskDataset(folder)
        dataset.extend([graph(draw).detach() for _ in range(3)])
        batches = [batch.to_dict() for batch in DataLoader(dataset[:2], 2, shuffle=draw.chance())]
        dataset.close()
    return batches


@program(*PYG)
def events(draw):
    from torch_geometric.data import TemporalData
    from torch_geometric.nn.models import tgn

    count = draw.size(1)
    src, dst, t = draw.randint(3, count), draw.randint(3, count) + 3, draw.randint(9, count)
    parts = TemporalData(src=src, dst=dst, t=t.sort()[0]).train_val_test_split()
    loader = tgn.LastNeighborLoader(6, size=count)
    loader.insert(src, dst)
    nodes, dense = src.unique(return_inverse=True)
    last = tgn.LastAggregator()(draw.floats(count, 2), dense, t, len(nodes))
    return [part.to_dict() for part in parts], loader(nodes), last


@program(*PYG)
def to_types(draw):
    data = graph(draw, **ATTR)
    relations = draw.randint(2, data.num_edges).unique(return_inverse=True)[1]
    typed = data.to_heterogeneous(edge_type=draw.maybe(relations))
    return typed.subgraph({"0": torch.tensor([0])}).to_dict(), [
        store.edge_attrs() for store in typed.edge_stores
    ]


@program(*PYG)
def to_one_type(draw):
    return graph(draw, **ATTR).to_heterogeneous().to_homogeneous().to_dict()


@program(*PYG)
def through_networkx(draw):
    from torch_geometric import utils

    data = graph(draw, **WEIGHT).detach()
    return utils.from_networkx(utils.to_networkx(data, ["x"])).to_dict()


@program("torch_geometric", "2.4")
def through_dgl(draw):
    from torch_geometric import utils
    from torch_geometric.data import Data

    data = graph(draw, **ATTR).detach()
    loop = torch.full((2, 1), data.num_nodes - 1)  # so that the edges tell the number of nodes
    data = Data(x=data.x, edge_index=torch.cat([data.edge_index, loop], 1))
    return utils.from_dgl(
        utils.to_dgl(data.to_heterogeneous() if draw.chance() else data)
    ).to_dict()


@program(*PYG)
def sorted_ids(draw):
    from torch_geometric.utils import index_sort

    return index_sort(draw.ids(9, draw.size()), draw.maybe(9))
