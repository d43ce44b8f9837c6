"""Today's calls of the DGL functions that also take old ones, and DGL's datasets."""

import json
import os
import tempfile

import numpy
import torch
from draws import program
from programs_dgl import DGL_1_1, heterogeneous, homogeneous


def described(graph):
    relations = [graph.edges(etype=etype) for etype in graph.canonical_etypes]
    return relations, [graph.num_nodes(ntype) for ntype in graph.ntypes], dict(graph.edata)


@program(*DGL_1_1)
def todays_graph_calls(draw):
    import dgl

    graph, typed = homogeneous(draw, fed=True), heterogeneous(draw)
    rebuilt = dgl.DGLGraph(graph.edges())
    rebuilt.add_edges(numpy.array([0]), numpy.array([1]))
    both = dgl.batch([graph, graph], edata=draw.pick(None, ["w"]))
    return [
        described(rebuilt),
        described(typed["ab"]),
        described(graph.edge_subgraph([0], relabel_nodes=draw.chance())),
        described(dgl.add_self_loop(graph, draw.pick(None, "w", ["w"], ("w",)))),
        both.batch_num_nodes(),
        typed.batch_num_edges("ab"),
        bool(both.batch_num_nodes),
        both.batch_num_edges.__name__,
    ]


@program(*DGL_1_1)
def todays_adjacency(draw):
    graph = homogeneous(draw, fed=True)
    matrix = draw.pick(graph.adj, graph.adjacency_matrix)()
    scaled = [2 * matrix, torch.tensor(3.0) * matrix, matrix * torch.tensor(3.0), matrix + matrix]
    factor = torch.tensor(2.0)
    compared = factor == matrix, factor != matrix
    factor *= matrix
    products = [each.to_dense() for each in (*scaled, factor)]
    return products, compared, matrix @ torch.ones(graph.num_nodes())


@program(*DGL_1_1)
def todays_samplers(draw):
    import dgl

    class Own(dgl.dataloading.BlockSampler):
        prob = None

        def sample_blocks(self, g, seed_nodes, exclude_eids=None):
            try:
                return super().sample_blocks(g, seed_nodes)
            except NotImplementedError:
                return None, seed_nodes, [dgl.to_block(g.in_subgraph(seed_nodes), seed_nodes)]

    dgl.seed(0)
    graph = homogeneous(draw, fed=True).long()
    graph._use_graphbolt = False  # without it bare DGL 2.3's collators fail
    sampler = draw.pick(Own(["x"]), dgl.dataloading.NeighborSampler([draw.pick(-1, 2)], "in"))
    collators = dgl.dataloading.NodeCollator, dgl.dataloading.EdgeCollator
    return [described(each(graph, [0], sampler).collate([0])[2][0]) for each in collators]


@program(*DGL_1_1)
def todays_layer_arguments(draw):
    import dgl

    graph = homogeneous(draw, fed=True).long()
    x, w = draw.floats(graph.num_nodes(), 2), draw.floats(graph.num_edges(), 2)
    options = draw.pick((), (None, -1), ("basis", 1), ("bdd", 2))
    relational = draw.module(dgl.nn.RelGraphConv(2, 2, 3, *options))
    return (
        relational(graph, x, draw.randint(3, graph.num_edges())),
        draw.module(dgl.nn.GATConv(2, 2, 1))(graph, x, draw.maybe(w[:, 0]), draw.chance()),
        draw.module(dgl.nn.EGATConv(2, 2, 2, 2, 1))(graph, x, w, draw.maybe(w[:, 0])),
    )


@program(*DGL_1_1)
def shapley_values(draw):
    import dgl

    def model(graph, feat):
        return (feat["a"] if isinstance(feat, dict) else feat).sum(0, keepdim=True)

    graph = heterogeneous(draw)
    feat = {ntype: draw.floats(graph.num_nodes(ntype), 2) for ntype in graph.ntypes}
    nodes = {ntype: torch.tensor([0]) for ntype in graph.ntypes}
    plain, typed = dgl.nn.SubgraphX(model, 2), dgl.nn.HeteroSubgraphX(model, 2)
    options = {"target_class": 0, "kwargs": {}, "shapley_steps": 3}
    vars(plain).update(options, graph=graph["aa"], feat=feat["a"])
    vars(typed).update(options, graph=graph, feat=feat)
    if draw.chance(0.25):  # something that bare upstream can do on NumPy 2.4 too
        return model(graph, feat)
    return plain.shapley(nodes["a"]), typed.shapley(nodes)


def from_files(cls, files, argument):
    def download(self):
        for name, content in files.items():
            path = os.path.join(self.raw_path, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if isinstance(content, str):
                with open(path, "w") as file:
                    file.write(content)
            else:
                numpy.save(path, content)

    with tempfile.TemporaryDirectory() as folder:
        return type(cls.__name__, (cls,), {"download": download})(argument, raw_dir=folder)


@program(*DGL_1_1)
def dataset_files(draw):
    import dgl

    target = draw.pick("labels", "attributes")  # the second loads on any NumPy
    files = {"A": "1, 2\n3, 4\n", "graph_indicator": "1\n1\n2\n2\n", f"graph_{target}": "5\n2\n"}
    tu = from_files(dgl.data.TUDataset, {f"T/T_{k}.txt": v for k, v in files.items()}, "T")
    links = [{"source": i, "target": draw.rng.randrange(4)} for i in range(4)]
    graph = {"directed": True, "nodes": [{"id": i} for i in range(4)], "links": links}
    graph.update({"edges": links} if draw.chance() else {})  # with these, on any NetworkX
    files = {f"test_{key}": numpy.ones((4, 2)) for key in ("labels", "feats")}
    files.update({"test_graph_id": [23, 23, 24, 24], "test_graph.json": json.dumps(graph)})
    ppi = from_files(dgl.data.PPIDataset, files, "test")
    return tu.num_labels, tu.graph_labels, [described(each) for each in (*tu.graph_lists, *ppi)]
