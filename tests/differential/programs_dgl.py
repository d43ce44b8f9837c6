"""Programs on DGL and GraphBolt."""

import numpy
import torch
from draws import FLOATS, program
from support import older

INF, NAN = float("inf"), float("nan")
DGL_1_1 = "dgl", "1.1.3"
MESSAGES = ("copy_u", "copy_e", "u_mul_e", "u_add_e", "u_div_e", "u_add_v", "e_sub_v", "u_dot_v")
FIELDS = {"u": "x", "v": "x", "e": "w"}
GRAPHBOLT = (
    "sample_neighbors",
    "sample_layer_neighbors",
    "in_subgraph",
    "temporal_sample_neighbors",
)


def ends(draw, sources, targets, fed=False):
    """With `fed`, every target has an edge."""
    u, v = draw.edges(sources, targets, dtypes=[torch.long]).contiguous()
    return (
        (torch.cat([u, draw.randint(sources, targets)]), torch.cat([v, torch.arange(targets)]))
        if fed
        else (u, v)
    )


def with_features(draw, graph, special=()):
    dtype, shape = draw.pick(*FLOATS), draw.pick((1,), (3,), (2, 3))
    for ntype in graph.ntypes:
        graph.nodes[ntype].data["x"] = draw.floats(
            graph.number_of_nodes(ntype), *shape, dtype=dtype, special=special
        )
    for etype in graph.canonical_etypes:
        graph.edges[etype].data["w"] = draw.floats(
            graph.number_of_edges(etype), *shape, dtype=dtype, low=0.5
        )
    return graph


def homogeneous(draw, fed=False, special=(), least=1):
    import dgl

    nodes = draw.size(least)
    graph = dgl.graph(
        ends(draw, nodes, nodes, fed), num_nodes=nodes, idtype=draw.pick(torch.long, torch.int32)
    )
    return with_features(draw, graph, special)


def heterogeneous(draw):
    """Four relations among two types, all with edges, so that the fused kernels are right."""
    import dgl

    sizes = {"a": draw.size(2), "b": draw.size(2)}
    edges = {
        (s, s + t, t): ends(draw, sizes[s], sizes[t], fed=draw.chance())
        for s in sizes
        for t in sizes
    }
    edges = {key: pair if len(pair[0]) else ([0], [1]) for key, pair in edges.items()}
    return with_features(draw, dgl.heterograph(edges, sizes))


def message(name):
    import dgl

    operands = [FIELDS[side] for side in name.split("_") if side in FIELDS]
    return getattr(dgl.function, name)(*operands, "m")


def fields(graph):
    return [dict(frame) for frame in (*graph._node_frames, *graph._edge_frames)]


@program("dgl", each=("sum", "mean", "max", "min"))
def builtin_reducer(draw, name):
    import dgl

    how, kind = draw.pick("update_all", "update_all", "pull", "send_and_recv"), draw.pick(*MESSAGES)
    compares = name in ("min", "max")
    masked = (-INF if name == "max" else INF,) if kind in ("copy_u", "u_add_e") else ()
    graph = homogeneous(draw, fed=how != "update_all" or compares, special=masked, least=2)
    after = draw.maybe(lambda nodes: {"z": nodes.data["y"] * 2})
    selection = {
        "update_all": [],
        "pull": [graph.nodes()[:2]],
        "send_and_recv": [graph.edges("eid")],
    }[how]
    getattr(graph, how)(*selection, message(kind), getattr(dgl.function, name)("m", "y"), after)
    return fields(graph)


@program("dgl", each=("update_all", "apply_edges", "apply_nodes", "prop_nodes", "prop_edges"))
def user_functions(draw, name):
    import dgl

    graph, seen = homogeneous(draw), []

    def send(edges):
        seen.append(len(edges))
        return {"m": edges.src["x"] * edges.data["w"] * torch.rand(1).item()}

    def reduce(nodes):
        seen.append(nodes.nodes().tolist())
        return {"y": nodes.mailbox["m"].sum(1)}

    def update(nodes):
        seen.append(sorted(nodes.data))
        return {"x": nodes.data.get("y", nodes.data["x"]) + 1}

    if name.startswith("apply"):
        getattr(graph, name)(send if name == "apply_edges" else update)
    elif name == "update_all":
        graph.update_all(send, *draw.pick([reduce, update], [dgl.function.sum("m", "y")]))
    else:
        ids = graph.nodes() if name == "prop_nodes" else graph.edges("eid")
        getattr(graph, name)([ids[:0], ids[:1], ids[1:]], send, reduce, draw.maybe(update))
    return fields(graph), seen


@program("dgl", "0.9", each=("update_all", "multi_update_all", "apply_edges", "edge_softmax"))
def all_relations(draw, name):
    import dgl

    graph, kind, how = heterogeneous(draw), draw.pick(*MESSAGES), draw.pick("sum", "max", "min")
    step = message(kind), getattr(dgl.function, how)("m", "y")
    if name == "edge_softmax":
        return dgl.ops.edge_softmax(graph, graph.edata["w"])
    if name == "multi_update_all":
        graph.multi_update_all(
            dict.fromkeys(graph.etypes, step),
            draw.pick("sum", "mean", "stack") if how == "sum" else how,
        )
        return fields(graph)
    plain_sum = name == "update_all" and how == "sum" and kind in MESSAGES[:3]
    draw.declare("dgl.heterographs", "unfused", older("dgl", "2.0") and not plain_sum)
    compared_products = name == "update_all" and how != "sum" and kind in MESSAGES[2:5]
    mixed = len({t.requires_grad for t in draw.inputs if t.is_floating_point()}) > 1
    draw.declare(
        "dgl.heterographs",
        "unfused",
        compared_products or (mixed and how != "sum" and kind in MESSAGES[:2]),
    )
    graph.update_all(*step) if name == "update_all" else graph.apply_edges(step[0])
    return fields(graph)


@program("dgl")
def segments(draw):
    import dgl

    how = draw.pick("sum", "mean", "max", "min")
    masked = {"max": (-INF, NAN), "min": (INF, NAN)}.get(how, (INF,))
    rows = draw.floats(
        draw.size(1), 3, dtype=draw.pick(*FLOATS), special=masked, grad=how in ("sum", "mean")
    )
    lengths = draw.pointers(len(rows)).diff()
    results = [dgl.ops.segment_reduce(lengths, rows, how)]
    if hasattr(dgl.ops, "gather_mm"):
        matrices = draw.floats(len(lengths), 3, 2, dtype=rows.dtype)
        results.append(dgl.ops.segment_mm(rows, matrices, lengths))
        results.append(
            dgl.ops.gather_mm(rows, matrices, idx_b=draw.ids(len(lengths), len(rows), [torch.long]))
        )
    return results


@program("dgl")
def construction(draw):
    import dgl
    import networkx
    import scipy.sparse

    nodes, idtype = draw.size(2), draw.pick(torch.long, torch.int32)
    u, v = draw.edges(nodes, dtypes=[torch.long, torch.int32, torch.int16, torch.bool])
    form = draw.pick(
        lambda ids: ids, torch.Tensor.tolist, lambda ids: numpy.array(ids.tolist(), float)
    )
    graph = dgl.graph((form(u), form(v)), num_nodes=draw.maybe(nodes), idtype=idtype)
    graph.add_edges(draw.pick(0, [0, 1]), draw.pick(20, [1, 0]))
    typed = heterogeneous(draw)
    two_sided = networkx.DiGraph([(0, 1)])
    networkx.set_node_attributes(two_sided, {0: 0, 1: 1}, "bipartite")
    graphs = [
        graph,
        dgl.from_scipy(scipy.sparse.coo_matrix(numpy.eye(nodes))),
        dgl.from_networkx(networkx.path_graph(nodes)),
        dgl.bipartite_from_networkx(two_sided, "a", "r", "b"),
        dgl.to_homogeneous(typed, ndata=["x"]),
    ]
    return [(each.edges(), fields(each)) for each in graphs]


@program(*DGL_1_1, each=("GraphConv", "SAGEConv", "GATConv", "GatedGraphConv", "EdgeConv"))
def layer(draw, name):
    import dgl.nn

    graph = homogeneous(draw)
    more = {"SAGEConv": ("mean",), "GATConv": (2,), "GatedGraphConv": (2, 1)}.get(name, ())
    lenient = {} if name in ("SAGEConv", "GatedGraphConv") else {"allow_zero_in_degree": True}
    conv = draw.module(getattr(dgl.nn, name)(3, 3, *more, **lenient))
    draw.declare("dgl.min_max", "silent", name == "EdgeConv" and graph.num_edges() == 0)
    types = [torch.zeros(graph.num_edges(), dtype=torch.long)] * (name == "GatedGraphConv")
    return conv(graph, draw.floats(graph.num_nodes(), 3), *types)


SAMPLERS = (
    *("sample_neighbors", "sample_neighbors_biased", "sample_labors", "select_topk"),
    *("random_walk", "node2vec_random_walk", "global_uniform_negative_sampling"),
)


def negatives(draw, graph):
    """With replacement, or on a graph so sparse that hardly a candidate is spare."""
    import dgl

    draw.declare("dgl.negative_pairs", "biased", applies=False)
    replace = draw.chance()
    graph = dgl.add_nodes(graph, 9 if replace else 9999)
    return graph.global_uniform_negative_sampling(draw.pick(1, 5, 300), replace=replace)


@program("dgl", "0.9", each=SAMPLERS)
def sampler(draw, name):
    import dgl

    if not hasattr(dgl.sampling, name):
        raise ImportError(f"this DGL has no {name}")
    graph, function = homogeneous(draw, fed=True, least=3), getattr(dgl.sampling, name)
    graph = dgl.add_self_loop(dgl.graph(graph.edges()))
    graph.edata["p"] = draw.floats(graph.num_edges(), low=0.1, grad=False).contiguous()
    seeds = draw.ids(graph.num_nodes(), draw.size(1), [graph.idtype]).unique()
    seeds, prob = draw.pick(seeds, seeds.tolist()), draw.maybe("p")
    dgl.seed(draw.size())
    if name == "sample_neighbors_biased":
        graph = dgl.sort_csc_by_tag(graph, (graph.nodes() % 2).long())
    results = {
        "sample_neighbors": lambda: function(
            graph, seeds, draw.pick(-1, 0, 2), draw.pick("in", "out"), prob, draw.chance()
        ),
        "sample_neighbors_biased": lambda: function(graph, seeds, 2, torch.tensor([1.0, 3.0])),
        "sample_labors": lambda: function(graph, seeds, 2, prob=prob)[0],
        "select_topk": lambda: function(graph, draw.pick(-1, 1), "p", seeds),
        "random_walk": lambda: function(graph, seeds, length=draw.size(1), prob=prob),
        "node2vec_random_walk": lambda: function(graph, seeds, 0.5, 2.0, draw.size(1), prob),
        "global_uniform_negative_sampling": lambda: negatives(draw, graph),
    }[name]()
    return (
        (results.edges(), fields(results)) if isinstance(results, dgl.DGLHeteroGraph) else results
    )


@program(*DGL_1_1, each=("NeighborSampler", "LaborSampler"))
def blocks(draw, name):
    import dgl

    graph = dgl.graph(homogeneous(draw, fed=True).edges())
    seeds = draw.ids(graph.num_nodes(), 4, [graph.idtype]).unique().flip(0)
    dgl.seed(draw.size())
    sampled = getattr(dgl.dataloading, name)([2, 99]).sample_blocks(
        graph, seeds, draw.maybe(graph.edges("eid")[:1])
    )
    frontier = dgl.sampling.utils.EidExcluder(graph.edges("eid")[:1])(dgl.in_subgraph(graph, seeds))
    return sampled[:2], [(block.edges(), fields(block)) for block in (*sampled[2], frontier)]


@program("dgl.graphbolt", "2.0", each=GRAPHBOLT)
def graphbolt(draw, name):
    import dgl
    import dgl.graphbolt as gb

    # Before 2.1, seed() misses a generator that is in use, so no choice is left to it.
    typed, some = draw.chance(), 99 if older("dgl", "2.1") else 2
    if typed:
        source = heterogeneous(draw)
        graph = gb.from_dglgraph(
            dgl.heterograph(
                {t: source.edges(etype=t) for t in source.canonical_etypes},
                {t: source.num_nodes(t) for t in "ab"},
            )
        )
        seeds, fanouts = (
            {"a": torch.tensor([1, 0]), "b": torch.tensor([1])},
            torch.tensor([some - 1, -1, 0, some]),
        )
    else:  # the sources have ids of their own
        indptr = draw.pointers(draw.size(1)).contiguous()
        graph = gb.fused_csc_sampling_graph(indptr, draw.randint(99, int(indptr[-1])))
        seeds, fanouts = (
            draw.randint(len(indptr) - 1, draw.size(1)),
            torch.tensor([draw.pick(-1, 0, some)]),
        )
    gb.seed(draw.size())
    arguments = [] if name == "in_subgraph" else [fanouts]
    if name.startswith("temporal"):
        arguments.insert(0, {t: ids + 9 for t, ids in seeds.items()} if typed else seeds + 9)
    seeds = seeds if typed or name != "in_subgraph" else seeds.unique()
    csc = getattr(graph, name)(seeds, *arguments).sampled_csc
    compacted = (
        gb.unique_and_compact_csc_formats(csc, seeds)
        if typed and not name.startswith("temporal")
        else [None]
    )
    lists = [(part.indptr, part.indices) for part in (csc.values() if typed else [csc])]
    return lists, compacted[0], gb.unique_and_compact([draw.randint(5, 9)])[:2]


@program(*DGL_1_1)
def batches(draw):
    import dgl

    sizes = [draw.size(1) for _ in range(3)]
    graphs = [dgl.graph(ends(draw, n, n), num_nodes=n) for n in sizes]
    parts = dgl.unbatch(with_features(draw, dgl.batch(graphs)).to("cpu"))
    return [(*g.edges(), g.in_degrees(), g.out_degrees(), g.ndata["x"]) for g in parts]


@program(*DGL_1_1)
def allowed_only_on_the_cpu(draw):
    import dgl

    graph = homogeneous(draw, fed=True)
    graph.edata["p"] = torch.rand(graph.num_edges())
    dgl.seed(0)
    seeds = graph.nodes()[:1]
    graphs = [dgl.to_simple(graph), dgl.sampling.select_topk(graph, 1, "p")]
    if not older("dgl", "2.0"):
        graphs.append(dgl.sampling.sample_neighbors_fused(graph, seeds, -1))
    walks = dgl.sampling.pack_traces(*dgl.sampling.random_walk(graph, seeds, length=2))
    negatives = dgl.dataloading.negative_sampler.GlobalUniform(1)(
        dgl.graph(([0], [1]), num_nodes=99), seeds
    )
    return [g.edges() for g in graphs], walks, negatives, list(graph.to_networkx().edges())


def described(graph):
    if not hasattr(graph, "canonical_etypes"):
        return graph
    edges = [graph.edges(etype=etype) for etype in graph.canonical_etypes]
    return edges, fields(graph), [graph.num_nodes(ntype) for ntype in graph.ntypes]


def simple(draw, least=3):
    """Without parallel edges, and with a loop at each node."""
    import dgl

    graph = dgl.to_simple(dgl.graph(homogeneous(draw, True, least=least).edges()), None)
    graph = dgl.add_self_loop(dgl.remove_self_loop(graph))
    graph.ndata["feat"] = draw.floats(graph.num_nodes(), 2, grad=False).clone()
    graph.edata["w"] = draw.floats(graph.num_edges(), low=0.1, grad=False).contiguous()
    return graph


def halves(dgl, graph):
    """METIS has a random stream of its own, so the parts vary."""
    try:
        return dgl.metis_partition_assignment(graph.long(), 2) < 2
    except dgl.DGLError as error:  # conda-forge links a METIS whose ids are too narrow for DGL
        assert "sizeof(idx_t)" in str(error)
        return None


TRANSFORMS = {
    "additions": lambda dgl, g: dgl.add_edges(
        dgl.add_nodes(g, 2, {"feat": torch.ones(2, 2)}), [0], [1, 2], {"w": torch.ones(2)}
    ),
    "masks": lambda dgl, g: g.subgraph(g.nodes() > 0).edge_subgraph(torch.tensor([0])),
    "stars": lambda dgl, g: dgl.out_subgraph(dgl.in_subgraph(g, [0, 1]), [1, 2]),
    "reversals": lambda dgl, g: dgl.AddReverse()(dgl.to_bidirected(dgl.reverse(g), True)),
    "hops": lambda dgl, g: dgl.metapath_reachable_graph(dgl.khop_graph(g, 2), ["_E"]),
    "line_graph": lambda dgl, g: dgl.line_graph(g, shared=True),
    "rcmk": lambda dgl, g: dgl.reorder_graph(g, "rcmk"),
    "metis": halves,
    "tags": lambda dgl, g: dgl.sort_csc_by_tag(dgl.sort_csr_by_tag(g, g.nodes()), g.nodes()),
    "ToLevi": lambda dgl, g: dgl.ToLevi()(g).clone(),
    "AddEdge": lambda dgl, g: dgl.AddEdge(0.5)(g),
    "RowFeatNormalizer": lambda dgl, g: dgl.RowFeatNormalizer(True, ["feat"])(g),
    "SIGNDiffusion": lambda dgl, g: dgl.SIGNDiffusion(2, eweight_name="w", diffuse_op="rw")(g),
    "diffusions": lambda dgl, g: dgl.GDC([0.5, 0.5])(dgl.PPR()(g)),
    "HeatKernel": lambda dgl, g: dgl.HeatKernel()(dgl.GCNNorm()(dgl.to_bidirected(g))),
    "random_walk_pe": lambda dgl, g: dgl.random_walk_pe(g, 2, "w"),
    "lap_pe": lambda dgl, g: dgl.lap_pe(g, g.num_nodes(), padding=True),
    "shortest_dist": lambda dgl, g: dgl.shortest_dist(g, return_paths=True),
    # ARPACK starts from a vector of its own choice, so the last digits vary.
    "lambda_max": lambda dgl, g: len(dgl.laplacian_lambda_max(g)),
}


@program(*DGL_1_1, each=TRANSFORMS)
def transform(draw, name):
    import dgl

    return described(TRANSFORMS[name](dgl, simple(draw)))


@program(*DGL_1_1)
def readouts(draw):
    import dgl

    batch = dgl.batch([simple(draw) for _ in range(draw.pick(1, 3))])
    batch = dgl.remove_edges(dgl.remove_nodes(batch, [0]), [0])
    batch.ndata["y"] = draw.floats(batch.num_nodes(), 2)
    batch.edata["y"] = draw.floats(batch.num_edges(), 2)
    names = [f"{op}_{side}" for op in ("max", "mean", "softmax") for side in ("nodes", "edges")]
    return (
        [getattr(dgl, name)(batch, "y") for name in names],
        dgl.topk_nodes(batch, "y", 2),
        dgl.topk_edges(batch, "y", 2, sortby=0),
        described(dgl.slice_batch(batch, 0)),
    )


@program(*DGL_1_1, each=("edge_softmax", "segment_reduce", "edge_softmax_hetero", "max_hetero"))
def recorded_gradient(draw, name):
    """Its values are upstream's, though its own derivative is not."""
    import dgl

    draw.declare("dgl.second_derivatives", "second derivative", applies=False)
    graph = heterogeneous(draw) if "hetero" in name else homogeneous(draw, fed=True)
    leaves = {
        etype: graph.edges[etype].data["w"].detach().contiguous().requires_grad_()
        for etype in graph.canonical_etypes
    }
    first = next(iter(leaves.values()))
    if name == "max_hetero":
        draw.declare("dgl.heterographs", "unfused", older("dgl", "2.0"))
        graph.edata["w"] = leaves
        graph.update_all(message("copy_e"), dgl.function.max("m", "y"))
        results = graph.ndata["y"].values()
    elif name == "segment_reduce":
        results = [dgl.ops.segment_reduce(draw.pointers(len(first)).diff(), first, "max")]
    elif name == "edge_softmax":
        results = [dgl.ops.edge_softmax(graph, first, norm_by=draw.pick("src", "dst"))]
    else:
        results = dgl.ops.edge_softmax(graph, leaves).values()
    loss = sum(result.square().sum() for result in results)
    return [g.detach() for g in torch.autograd.grad(loss, list(leaves.values()), create_graph=True)]


@program(*DGL_1_1)
def bfloat16(draw):
    import dgl

    graph = homogeneous(draw, fed=True, least=2)
    x, w = (rows.bfloat16() for rows in (graph.ndata["x"], graph.edata["w"].contiguous()))
    merged = dgl.to_simple(graph, copy_edata=True, aggregator="sum").edata["w"].detach()
    with torch.autocast("cpu", enabled=draw.chance()):
        return (
            dgl.ops.u_mul_e_mean(graph, x, w),
            dgl.ops.u_add_v(graph, x, x),
            dgl.ops.edge_softmax(graph, w),
            merged,
        )


@program(*DGL_1_1)
def clouds(draw):
    import dgl
    import dgl.geometry

    count, k = draw.size(3), draw.pick(1, 2)
    points = draw.floats(2, count, draw.pick(2, 3), dtype=draw.pick(*FLOATS), grad=False)
    points = (points * 4).round() if draw.chance(0.3) else points  # with ties
    options = {"dist": draw.pick("euclidean", "cosine")}
    draw.declare("dgl.far_points", "rounding", options["dist"] == "cosine" and points.size(2) == 2)
    graphs = [
        dgl.knn_graph(points, k, **options),
        dgl.segmented_knn_graph(points.flatten(0, 1), k, [count, count], **options),
        dgl.radius_graph(points[0], 0.7),
    ]
    return list(map(described, graphs)), dgl.geometry.farthest_point_sampler(points, 2)


@program(*DGL_1_1, each=("DeepWalk", "MetaPath2Vec"))
def walk_embedding(draw, name):
    import dgl.nn

    dgl.seed(draw.size())
    if name == "DeepWalk":
        model = dgl.nn.DeepWalk(simple(draw), 2, 4, 2, fast_neg=draw.chance(), sparse=False)
        return draw.module(model)(model.sample([0, 1]))
    u, v = simple(draw).edges()
    graph = dgl.heterograph({("a", "r", "b"): (u, v), ("b", "s", "a"): (v, u)})
    model = dgl.nn.MetaPath2Vec(graph, ["r", "s"], 2, 2, sparse=False)
    return draw.module(model)(*model.sample([0, 1]))


OTHER_LAYERS = {
    "APPNPConv": lambda nn: nn.APPNPConv(2, 0.5, 0.5),
    "PNAConv": lambda nn: nn.PNAConv(2, 2, ["mean"], ["identity"], 1.0),
    "SetTransformerEncoder": lambda nn: nn.SetTransformerEncoder(2, 1, 2, 2),
    "SetTransformerDecoder": lambda nn: nn.SetTransformerDecoder(2, 1, 2, 2, 1, 2),
    "GroupRevRes": lambda nn: nn.GroupRevRes(nn.GraphConv(1, 1)),
    "HeteroGraphConv": lambda nn: nn.HeteroGraphConv({"_E": nn.GraphConv(2, 2)}),
    "TypedLinear": lambda nn: nn.TypedLinear(2, 2, 3),
    "SpatialEncoder3d": lambda nn: nn.SpatialEncoder3d(2),
    "DenseChebConv": lambda nn: nn.DenseChebConv(2, 2, 2),
    "LapPosEncoder": lambda nn: nn.LapPosEncoder("DeepSet", 2, 2, 2),
}


@program(*DGL_1_1, each=OTHER_LAYERS)
def other_layer(draw, name):
    import dgl.nn

    graph = dgl.batch([simple(draw), simple(draw)])
    x = draw.floats(graph.num_nodes(), 2).clone()
    module = draw.module(OTHER_LAYERS[name](dgl.nn))
    if name == "HeteroGraphConv":
        return module(graph, {"_N": x}, mod_kwargs={"_E": {"edge_weight": graph.edata["w"]}})
    if name == "TypedLinear":
        return module(x, draw.randint(3, len(x)).sort()[0], draw.chance())
    if name == "SpatialEncoder3d":
        return module(draw.floats(2, 30, 3))
    if name == "DenseChebConv":
        return module(draw.floats(len(x), len(x), low=0.1), x, 2.0)
    if name == "LapPosEncoder":  # whose backward pass fails upstream
        return module(x, x).detach()
    return module(graph, x).clone()


@program(*DGL_1_1)
def label_propagation(draw):
    import dgl

    graph = simple(draw)
    return dgl.nn.LabelPropagation(2, 0.5)(graph, draw.ids(3, graph.num_nodes(), [torch.long]))


@program(*DGL_1_1)
def dense_transformer(draw):
    import dgl

    nodes, layer = draw.size(), draw.module(dgl.nn.EGTLayer(4, 3, 2, 0))
    return layer(draw.floats(2, nodes, 4), draw.floats(2, nodes, nodes, 3))
