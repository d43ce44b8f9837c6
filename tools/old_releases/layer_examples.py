"""A tiny call of each layer with parameters, spelled so that any release from 2019 on can run it.

An example is `constructor: arguments`. `layer` in the arguments makes them the whole call.
A release on which an example fails is taken to lack that layer or option.
"""

# ruff: noqa: E501  (one example a line)
from __future__ import annotations

import importlib
import random
from collections.abc import Mapping
from typing import Any

import torch

NODES = 6
_RING = [(node, (node + 1) % 3 + node // 3 * 3) for node in range(NODES)]
# Each has two components of three nodes. Directed edges show which end a layer normalises by.
GRAPHS = {
    "undirected": sorted(
        {(0, 1), (1, 0), (1, 2), (2, 1), *_RING[3:], *((b, a) for a, b in _RING[3:])}
    ),
    "directed": sorted([*_RING, (0, 2), (3, 3), (3, 5)]),
}

PYG = """
AGNNConv(): x, edges
ARMAConv(4, 3): x, edges
ARMAConv(4, 4, 2, 3): x, edges
ARMAConv(4, 3, 2, 3, True): x, edges
AntiSymmetricConv(4): x, edges
CGConv(4, 2): x, edges, attr
CGConv(4, 2, batch_norm=True): x, edges, attr
ChebConv(4, 3, 3): x, edges
ChebConv(4, 4, 2, bias=False): x, edges, weight
ClusterGCNConv(4, 3, 0.5): x, edges
DNAConv(4, 2, 2): torch.stack([x, x * x], 1), edges
DirGNNConv(GATConv(4, 3)): x, edges
DynamicEdgeConv(mlp(8, 3), 2): x, batch
EGConv(4, 4, num_heads=2, num_bases=2): x, edges
EGConv(4, 4, ["symnorm", "max", "std"], 2, 2): x, edges
EdgeConv(mlp(8, 3)): x, edges
FAConv(4): x, x * x, edges
FastRGCNConv(4, 3, 3, 2): x, edges, relation
FeaStConv(4, 3, 2): x, edges
FiLMConv(4, 3): x, edges
FiLMConv(4, 3, 3): x, edges, relation
GATConv(4, 3, 2): x, edges
GATConv(4, 4, 1, False): x, edges
GATConv((4, 3), 3, 2): (x, pos), edges
GATConv(4, 3, 2, edge_dim=2): x, edges, attr
GATv2Conv(4, 3, 2): x, edges
GATv2Conv(4, 3, 2, share_weights=True): x, edges
GCN2Conv(4, 0.1, 0.5, 2): x, x * x, edges
GCN2Conv(4, 0.1, 0.5, 2, False): x, x * x, edges
GCNConv(4, 3): x, edges
GCNConv(4, 4, bias=False): x, edges, weight
GCNConv(4, 3, True): x, edges
GENConv(4, 4): x, edges
GENConv(4, 3): x, edges
GENConv(4, 4, learn_t=True, msg_norm=True, learn_msg_scale=True): x, edges
GENConv(4, 4, "power", learn_p=True, norm="layer"): x, edges
GINConv(mlp(4, 3), 0.5, True): x, edges
GINEConv(mlp(4, 3)): x, edges, x[edges[0]]
GINEConv(mlp(4, 3), edge_dim=2): x, edges, attr
GMMConv(4, 3, 2, 2): x, edges, attr
GMMConv(4, 4, 2, 2, separate_gaussians=True): x, edges, attr
GPSConv(4, GINConv(mlp(4, 4)), 2): x, edges, batch
GatedGraphConv(4, 2): x, edges
GeneralConv(4, 3, 2): x, edges, attr
GeneralConv(4, 3, heads=2, attention=True, directed_msg=False): x, edges
GraphConv(4, 3): x, edges, weight
GraphConv(4, 4, "mean"): x, edges
GraphConv(4, 3, "max"): x, edges
GravNetConv(4, 3, 2, 2, 2): x, batch
HANConv(4, 4, metadata, 2): typed_x, typed_edges
HEATConv(4, 3, 2, 3, 2, 2, 2): x, edges, batch, relation, attr
HGTConv(4, 4, metadata, 2): typed_x, typed_edges
HeteroConv({key: SAGEConv(4, 3) for key in metadata[1]}): typed_x, typed_edges
HeteroConv({key: GATConv(4, 3, add_self_loops=False) for key in metadata[1]}): typed_x, typed_edges
HypergraphConv(4, 3): x, edges
HypergraphConv(4, 3, True, heads=2): x, edges, None, x * x
LEConv(4, 3): x, edges, weight
MFConv(4, 3, 2): x, edges
MixHopConv(4, 3): x, edges
NNConv(4, 3, mlp(2, 12)): x, edges, attr
NNConv(4, 4, mlp(2, 16), "mean", False, False): x, edges, attr
PANConv(4, 3, 2): layer(x, edges)[0]
PDNConv(4, 3, 2, 3): x, edges, attr
PNAConv(4, 4, ["mean", "max"], ["identity", "amplification", "linear"], degrees, 2, 2): x, edges, attr
PNAConv(4, 4, ["std", "min"], ["attenuation"], degrees): x, edges
PPFConv(mlp(8, 3), mlp(3, 3)): x, pos, pos.flip(0), edges
PointConv(mlp(7, 3), mlp(3, 3)): x, pos, edges
PointGNNConv(mlp(4, 3), mlp(7, 4), mlp(4, 4)): x, pos, edges
PointNetConv(mlp(7, 3), mlp(3, 3)): x, pos, edges
PointTransformerConv(4, 3): x, pos, edges
RGATConv(4, 3, 3, 2): x, edges, relation
RGCNConv(4, 3, 3): x, edges, relation
RGCNConv(4, 3, 3, 2): x, edges, relation
RGCNConv(4, 4, 3, num_blocks=2): x, edges, relation
ResGatedGraphConv(4, 3): x, edges
SAGEConv(4, 3): x, edges
SAGEConv(4, 3, concat=True): x, edges
SAGEConv((4, 3), 4, normalize=True, bias=False): (x, pos), edges
SGConv(4, 3, 2): x, edges
SGConv(4, 3, 2, True): x, edges
SSGConv(4, 3, 0.1, 2): x, edges
SignedConv(4, 3, True): x, edges, edges[:, :4]
SignedConv(2, 3, False): x, edges, edges[:, :4]
SplineConv(4, 3, 2, 2): x, edges, attr
SuperGATConv(4, 3, 2): x, edges
SuperGATConv(4, 4, attention_type="SD"): x, edges
TAGConv(4, 3, 2): x, edges
TAGConv(4, 3, 2, False): x, edges
TransformerConv(4, 3, 2): x, edges
TransformerConv(4, 3, 2, beta=True, edge_dim=2): x, edges, attr
XConv(4, 3, 3, 2, 2): x, pos, batch
DenseGATConv(4, 3, 2): x[None], adjacency[None]
DenseGCNConv(4, 3): x[None], adjacency[None]
DenseGINConv(mlp(4, 3), 0.5, True): x[None], adjacency[None]
DenseGraphConv(4, 3): x[None], adjacency[None]
DenseGraphConv(4, 4, "mean"): x[None], adjacency[None]
DenseSAGEConv(4, 3): x[None], adjacency[None]
DMoNPooling(4, 2): layer(x[None], adjacency[None])[:3]
Linear(4, 3): x
HeteroLinear(4, 3, 2): x, batch
HeteroDictLinear({"a": 4, "b": 4}, 3): typed_x
BatchNorm(4): x
DiffGroupNorm(4, 2): x
GraphNorm(4): x, batch
HeteroBatchNorm(4, 2): x, batch
HeteroLayerNorm(4, 2): x, batch
InstanceNorm(4, affine=True): x, batch
InstanceNorm(4, affine=True, track_running_stats=True): x, batch
LayerNorm(4): x, batch
MessageNorm(True): x, x * x
ASAPooling(4): layer(x, edges, batch=batch)[0]
EdgePooling(4): layer(x, edges, batch)[0]
MemPooling(4, 3, 2, 2): x, batch
PANPooling(4): layer(x, PANConv(4, 3, 0)(x, edges)[1].fill_value(1.0), batch)[0]
SAGPooling(4): layer(x, edges, batch=batch)[0]
SAGPooling(4, GNN=GCNConv, min_score=0.2): layer(x, edges, batch=batch)[0]
TopKPooling(4): layer(x, edges, batch=batch)[0]
TopKPooling(4, min_score=0.2): layer(x, edges, batch=batch)[0]
GlobalAttention(mlp(4, 1), mlp(4, 3)): x, batch
GraphMultisetTransformer(4, 4, 3, num_nodes=4, num_heads=2): x, batch, edges
Set2Set(4, 2): x, batch
AttentionalAggregation(mlp(4, 1), mlp(4, 3)): x, batch
DeepSetsAggregation(mlp(4, 3), mlp(3, 3)): x, batch
DegreeScalerAggregation("mean", "amplification", degrees, True): x, batch
GRUAggregation(4, 2): x, batch
LCMAggregation(4, 2): x, batch
LSTMAggregation(4, 2): x, batch
MLPAggregation(4, 3, 3, num_layers=1): x, batch
MultiAggregation(["sum", "max"], mode="proj", mode_kwargs=dict(in_channels=4, out_channels=3)): x, batch
PowerMeanAggregation(learn=True): x * x, batch
SetTransformerAggregation(4): x, batch
SoftmaxAggregation(learn=True): x, batch
ARGA(GCNConv(4, 3), mlp(3, 1)): layer.discriminator(layer.encode(x, edges))
ARGVA(GCNConv(4, 3), mlp(3, 1)): layer.discriminator(x[:, :3])
AttentiveFP(4, 3, 2, 2, 2, 2): x, edges, attr, batch
ComplEx(6, 3, 2): edges[0], relation, edges[1]
DeepGCNLayer(GCNConv(4, 4), LayerNorm(4), torch.nn.ReLU()): x, edges
DeepGraphInfomax(3, GCNConv(4, 3), torch.mean, torch.neg): layer.discriminate(layer.encoder(x, edges), pos[0])
DimeNet(3, 2, 1, 2, 2, 2, num_output_layers=1): batch + 1, pos * 3, batch
DimeNetPlusPlus(3, 2, 1, 2, 2, 2, 2, 2, num_output_layers=1): batch + 1, pos * 3, batch
DistMult(6, 3, 2): edges[0], relation, edges[1]
EdgeCNN(4, 3, 2): x, edges
GAE(GCNConv(4, 3)): layer.decode(layer.encode(x, edges), edges)
GAT(4, 4, 2, heads=2): x, edges
GCN(4, 3, 2): x, edges
GCN(4, 3, 2, 2, norm=BatchNorm(3), jk="cat"): x, edges
GCN(4, 3, 2, 2, norm=BatchNorm(3)): x, edges
GIN(4, 3, 2): x, edges
GNNFF(2, 2, 1): batch + 1, pos * 3, batch
GraphSAGE(4, 3, 2): x, edges
GraphUNet(4, 3, 2, 1): x, edges, batch
GroupAddRev(GCNConv(2, 2), num_groups=2, disable=True): x, edges
JumpingKnowledge("lstm", 4, 2): [x, x * x]
LINKX(6, 4, 3, 2, 2, 2, 2): x, edges
LightGCN(6, 3, 2): edges
MLP([4, 3, 2]): x
MLP([4, 3, 2], batch_norm=False): x
MaskLabel(2, 4): x, batch, batch > 0
MetaLayer(None, None, mlp(4, 3)): layer.global_model(x)
MetaPath2Vec({("a", "r", "a"): edges}, 3, [("a", "r", "a")] * 2, 2, 2): layer("a", batch)
NeuralFingerprint(4, 2, 2, 1): x, edges, batch
Node2Vec(edges, 3, 2, 2): batch
Node2Vec(6, 3, 2, 2): batch
PMLP(4, 3, 2, 2): x, edges
PNA(4, 4, 2, aggregators=["mean"], scalers=["identity"], deg=degrees): x, edges
RECT_L(4, 3): x, edges
RENet(6, 3, 2, 1): layer.sub_lin(torch.cat([layer.ent, layer.ent, layer.ent], 1))
RotatE(6, 3, 2): edges[0], relation, edges[1]
SchNet(4, 3, 1, 3): batch + 1, pos, batch
Sequential("x, e", [(GCNConv(4, 3), "x, e -> x"), torch.nn.ReLU(), (GATConv(3, 2), "x, e -> x")]): x, edges
SignedGCN(4, 4, 2): x, edges, edges[:, :4]
TGNMemory(6, 2, 3, 2, models.tgn.IdentityMessage(2, 3, 2), models.tgn.LastAggregator()): layer(batch)[0]
TransE(6, 3, 2): edges[0], relation, edges[1]
VGAE(GCNConv(4, 3)): layer.encoder(x, edges)
OwnConv(): x, edges
ScaledGCNConv(): x, edges
to_hetero(Pair(SAGEConv(4, 3), GATConv(3, 2, add_self_loops=False)), metadata): typed_x, typed_edges
"""

DGL = """
AGNNConv(): graph, x
APPNPConv(2, 0.1): graph, x
AtomicConv(weight[:2] * 9, weight[2:4], weight[4:6]): graph, x[:, :1], weight[:, None]
CFConv(4, 2, 3, 3): graph, x, attr
ChebConv(4, 3, 3): graph, x, [1.5]
ChebConv(4, 4, 2, bias=False): graph, x
DGNConv(4, 4, ["sum", "dir1-av"], ["identity"], 1.5): graph, x, None, pos
DenseChebConv(4, 3, 2): adjacency, x, 2.0
DenseGraphConv(4, 3): adjacency, x
DenseSAGEConv(4, 3): adjacency, x
DotGatConv(4, 3, 2): graph, x
EGATConv(4, 2, 3, 2, 2): graph, x, attr
EGNNConv(4, 3, 3, 2): graph, x, pos, attr
EdgeConv(4, 3): graph, x
EdgeConv(4, 3, True): graph, x
EdgePredictor("cat", 4, 2, True): x, x * x
GATConv(4, 3, 2): graph, x
GATConv(4, 3, 2, residual=True): graph, x
GATConv(4, 2, 2, residual=True): graph, x
GATConv(4, 4, 2, residual=True): graph, x
GATConv(4, 4, 1, residual=True): graph, x
GATConv(4, 3, 2, residual=True, bias=False): graph, x
GATConv((4, 3), 3, 2): graph, (x, pos)
GATv2Conv(4, 3, 2, residual=True): graph, x
GATv2Conv(4, 3, 2, share_weights=True): graph, x
GCN2Conv(4, 2): graph, x, x * x
GCN2Conv(4, 2, project_initial_features=False): graph, x, x * x
GINConv(mlp(4, 3), "max", 0.5, True): graph, x
GINEConv(mlp(4, 3), 0.5, True): graph, x, x[edges[0]]
GMMConv(4, 3, 2, 2, "mean", True): graph, x, attr
GatedGraphConv(4, 4, 2, 3): graph, x, relation
GlobalAttentionPooling(mlp(4, 1), mlp(4, 3)): graph, x
GraphConv(4, 3): graph, x
GraphConv(4, 4, "right"): graph, x
GroupRevRes(GraphConv(2, 2)): graph, x.clone()
HGTConv(4, 2, 2, 2, 3, use_norm=True): graph, x, batch, relation
HeteroEmbedding({"a": 2, "b": 2}, 3): dict(a=batch, b=batch)
HeteroGraphConv({key: SAGEConv(4, 3, "mean") for key in "rs"}): typed_graph, typed_x
HeteroLinear({"a": 4, "b": 4}, 3): typed_x
JumpingKnowledge("lstm", 4, 2): [x, x * x]
NNConv(4, 3, mlp(2, 12), "mean", True): graph, x, attr
PNAConv(4, 4, ["mean", "std"], ["identity", "amplification"], 1.5, 0, 2, 2): graph, x, attr
RelGraphConv(4, 3, 3): graph, x, relation
RelGraphConv(4, 3, 3, "basis", self_loop=True): graph, x, relation
RelGraphConv(4, 3, 3, "basis", 2, self_loop=False): graph, x, relation, weight[:, None]
RelGraphConv(4, 3, 3, "basis", 5, self_loop=False): graph, x, relation
RelGraphConv(4, 3, 3, num_bases=2, self_loop=False): graph, x, relation
RelGraphConv(4, 4, 3, "bdd", 2, layer_norm=True): graph, x, relation
SAGEConv(4, 3, "mean"): graph, x
SAGEConv(4, 4, "mean", bias=False): graph, x
SAGEConv(4, 3, "gcn"): graph, x
SAGEConv(4, 3, "pool"): graph, x
SAGEConv(4, 3, "lstm"): graph, x
SGConv(4, 3, 2): graph, x
Sequential(GraphConv(4, 3), SAGEConv(3, 2, "mean")): graph, x
Set2Set(4, 2, 1): graph, x
SetTransformerDecoder(4, 2, 2, 3, 1, 2): graph, x
SetTransformerEncoder(4, 2, 2, 3): graph, x
SetTransformerEncoder(4, 2, 2, 3, 1, "isab", 2): graph, x
TAGConv(4, 3): graph, x
TWIRLSConv(4, 2, 3, 2): graph, x
TWIRLSUnfoldingAndAttention(4, 0.5, 1, 2, 0, use_eta=True): graph, x
TransE(3, 4): x[edges[0]], x[edges[1]], relation
TransR(3, 2, 4): x[edges[0]], x[edges[1]], relation
TypedLinear(4, 3, 2, "basis", 2): x, batch
WeightAndSum(4): graph, x
WeightBasis((4, 3), 2, 3): layer()
"""
EXAMPLES = {
    library: dict(line.rsplit(": ", 1) for line in table.strip().splitlines())
    for library, table in (("torch_geometric", PYG), ("dgl", DGL))
}
SPELLED_TODAY = {
    "SAGEConv(4, 3, concat=True)": "SAGEConv(4, 3)",
    "Node2Vec(6, 3, 2, 2)": "Node2Vec(edges, 3, 2, 2)",
    "PointConv(mlp(7, 3), mlp(3, 3))": "PointNetConv(mlp(7, 3), mlp(3, 3))",
}
LAYERS_IN = {"torch_geometric": "torch_geometric.nn", "dgl": "dgl.nn.pytorch"}


class Pair(torch.nn.Module):
    def __init__(self, first: Any, second: Any) -> None:
        super().__init__()
        self.first = first
        self.second = second

    def forward(self, x, edge_index):  # noqa: ANN001, ANN201  (torch.fx would evaluate them)
        return self.second(self.first(x, edge_index).relu(), edge_index)


def mlp(inputs: int, outputs: int) -> Any:
    return torch.nn.Sequential(torch.nn.Linear(inputs, outputs), torch.nn.Tanh())


def numbers(draw: random.Random, shape: Any, low: int = -61) -> torch.Tensor:
    """Multiples of 1/64, which compress well. None is zero, which would hide a term."""
    values = [draw.randrange(low, 62, 2) / 64 for _ in range(torch.Size(shape).numel())]
    return torch.tensor(values).view(shape)


def draw_inputs(pairs: list[tuple[int, int]]) -> dict[str, torch.Tensor]:
    draw = random.Random(0)
    return {
        "x": numbers(draw, (NODES, 4)),
        "pos": numbers(draw, (NODES, 3)),
        "batch": torch.tensor([0, 0, 0, 1, 1, 1]),
        "edges": torch.tensor(pairs).t().contiguous(),
        "attr": numbers(draw, (len(pairs), 2), low=1),
        "weight": numbers(draw, (len(pairs),), low=1),
        "relation": torch.arange(len(pairs)) % 3,
        "degrees": torch.tensor([0, 2, 3, 1]),
    }


def scope(library: str, inputs: dict[str, torch.Tensor]) -> dict[str, Any]:
    """The names that an example may use."""
    names = {**vars(importlib.import_module(LAYERS_IN[library])), **inputs}
    x, edges = inputs["x"], inputs["edges"]
    adjacency = torch.zeros(NODES, NODES)
    adjacency[edges[1], edges[0]] = 1
    typed_edges = {("a", "r", "b"): edges, ("b", "s", "a"): edges.flip(0), ("a", "t", "a"): edges}
    names.update(torch=torch, mlp=mlp, Pair=Pair, adjacency=adjacency, typed_edges=typed_edges)
    names.update(typed_x={"a": x, "b": x.flip(0)}, metadata=(["a", "b"], list(typed_edges)))
    if library == "dgl":
        import dgl

        old = dgl.__version__.startswith("0.4")
        names["graph"] = dgl.DGLGraph(tuple(edges)) if old else dgl.graph(tuple(edges))
        relations = list(typed_edges.items())[:2]
        names["typed_graph"] = dgl.heterograph({key: tuple(ends) for key, ends in relations})
    else:
        from own_layers import OwnConv, ScaledGCNConv

        names.update(OwnConv=OwnConv, ScaledGCNConv=ScaledGCNConv)
    return names


def run(layer: Any, arguments: str, names: dict[str, Any]) -> list[float]:
    """Every number of the layer's output."""
    call = arguments if "layer" in arguments else f"layer({arguments})"
    with torch.no_grad():
        layer.eval()
        return _flat(eval(call, {**names, "layer": layer}))


def _flat(value: Any) -> list[float]:
    if isinstance(value, torch.Tensor):
        return value.reshape(-1).tolist()
    parts = [value[key] for key in sorted(value)] if isinstance(value, Mapping) else value
    return [number for part in parts for number in _flat(part)]
