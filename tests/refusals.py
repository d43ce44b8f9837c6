"""Input that gnnguard refuses, and what bare upstream does with it. See test_refusals.py.

`python refusals.py [--bare]` tries each case in a process of its own and prints the outcomes.
A case returns True if upstream's result is nonsense. Reading foreign memory is made repeatable by
passing a slice of a longer tensor.
"""

import importlib
import json
import os
import signal
import sys

import torch
from support import NEEDED_TO_IMPORT
from torch import ones, tensor

import gnnguard
from gnnguard.core.hooks import is_real, is_stand_in

NAN, FAR = float("nan"), 2_000_000_000
CASES = {}


def case(library):
    return lambda function: CASES.setdefault(function.__name__, (library, function))


def foreign(*values):
    """These values, followed in memory by a 1000."""
    return tensor([*values, 1000.0])[:-1]


@case("torch_scatter")
def scatter_past_the_groups(scatter):
    scatter.scatter_max(ones(1), tensor([FAR]), dim_size=2)


@case("torch_scatter")
def segment_past_the_rows(scatter):
    return scatter.segment_csr(foreign(1), tensor([0, 2])).item() == 1001


@case("torch_scatter")
def segment_with_falling_pointers(scatter):
    return scatter.segment_csr(ones(3), tensor([0, 2, 1, 3])).sum() > 3


@case("torch_scatter")
def gather_past_the_groups(scatter):
    return scatter.gather_coo(foreign(1), tensor([1])).item() == 1000


@case("torch_cluster")
def search_with_a_narrower_query(cluster):
    return cluster.knn(tensor([[0.0, 0.0], [0.0, 999.0]]), foreign(0)[None], 1)[1].item() == 1


@case("torch_cluster")
def nearest_among_no_points(cluster):
    return len(cluster.nearest(ones(3, 2), ones(0, 2))) == 3


@case("torch_cluster")
def nearest_to_nan(cluster):
    cluster.nearest(tensor([NAN]), ones(2))


@case("torch_cluster")
def farthest_with_ratio_zero(cluster):
    cluster.fps(ones(3, 2), None, 0.0)


@case("torch_cluster")
def walk_from_no_node(cluster):
    cluster.random_walk(tensor([0]), tensor([1]), tensor([FAR]), 2, num_nodes=2)


@case("torch_cluster")
def matching_with_no_node(cluster):
    cluster.graclus_cluster(tensor([0]), tensor([FAR]), None, 2)


@case("torch_cluster")
def voxels_of_no_size(cluster):
    return len(cluster.grid_cluster(tensor([[0.0], [1.0], [2.0]]), tensor([0.0])).unique()) < 3


@case("torch_geometric")
def layer_with_no_node(pyg):
    pyg.nn.SAGEConv(1, 1)(ones(2, 1), tensor([[0], [2]]))


@case("torch_geometric")
def negative_degree(pyg):
    return pyg.nn.GCNConv(1, 1)(ones(2, 1), tensor([[0], [1]]), tensor([-3.0])).isnan().any()


@case("torch_geometric")
def coalesce_with_colliding_keys(pyg):
    return pyg.utils.coalesce(tensor([[0, 1], [3, 0]]), num_nodes=3).size(1) == 1


@case("torch_geometric")
def coalesce_transposed(pyg):
    edges = tensor([[0, 1], [1, 2], [2, 3], [3, 4]]).flip(1)
    return pyg.utils.coalesce(edges).tolist() == edges.flip(1).tolist()  # each edge is reversed


@case("torch_geometric")
def sparse_matrix_past_its_size(pyg):
    return pyg.utils.to_torch_csr_tensor(tensor([[0], [9]]), size=(20, 3)).col_indices().item() == 9


@case("torch_geometric")
def dense_matrix_with_a_negative_id(pyg):
    return pyg.utils.to_dense_adj(tensor([[1], [-1]]))[0, 0, 1] == 1


@case("torch_geometric")
def dense_matrix_with_an_edge_between_graphs(pyg):
    return pyg.utils.to_dense_adj(tensor([[0], [3]]), tensor([0, 0, 1, 1]))[0, 0, 1] == 1


@case("torch_geometric")
def sparse_product_past_the_rows(pyg):
    matrix = torch.sparse_csr_tensor(tensor([0, 1]), tensor([1]), ones(1), (1, 1))
    return pyg.utils.spmm(matrix, foreign(1)[:, None], "max").item() == 1000


@case("torch_geometric")
def one_relation_between_several_types(pyg):
    data = pyg.data.Data(ones(3), tensor([[0, 2], [2, 1]]))
    data.to_heterogeneous(tensor([0, 0, 1]), tensor([0, 0]))


@case("torch_geometric")
def pointers_of_an_unsorted_index(pyg):
    return pyg.utils.sparse.index2ptr(tensor([1, 0, 1]), 2).tolist() != [0, 1, 3]


@case("torch_geometric")
def pointers_past_the_rows(pyg):
    return pyg.utils.segment(foreign(1), tensor([0, 2])).item() == 1001


@case("torch_geometric")
def collated_edge_into_the_next_graph(pyg):
    batch = pyg.data.Batch.from_data_list(
        [pyg.data.Data(x=ones(2), edge_index=tensor([[0], [2]]))] * 2
    )
    return batch.batch[batch.edge_index[:, 0]].tolist() == [0, 1]


@case("torch_geometric")
def collated_transposed(pyg):
    path = tensor([[0, 1], [1, 2], [2, 3], [3, 4]])
    batch = pyg.data.Batch.from_data_list([pyg.data.Data(x=ones(5), edge_index=path)] * 2)
    return batch.edge_index.shape == (4, 4)


@case("torch_geometric")
def collated_attribute_that_a_later_sample_lacks(pyg):
    pyg.data.Batch.from_data_list([pyg.data.Data(x=ones(2), y=1), pyg.data.Data(x=ones(2))])


@case("torch_geometric")
def split_with_edges_of_no_node(pyg):
    data = pyg.data.Data(edge_index=torch.arange(40).view(2, 20), num_nodes=20)
    return pyg.transforms.RandomLinkSplit()(data)[0].edge_label_index.max() >= data.num_nodes


@case("torch_geometric")
def structured_negatives_of_a_full_node(pyg):
    pyg.utils.structured_negative_sampling(tensor([[0, 0], [0, 1]]))


@case("torch_geometric")
def loader_with_an_edge_to_no_node(pyg):
    pyg.loader.NeighborLoader(pyg.data.Data(edge_index=tensor([[0], [FAR]]), num_nodes=2), [1])


@case("dgl")
def graph_with_a_negative_id(dgl):
    dgl.ops.copy_u_sum(dgl.graph(([-FAR], [1]), num_nodes=2), ones(2, 1))


@case("dgl")
def graph_with_pointers_past_its_edges(dgl):
    dgl.graph(("csr", ([0, FAR], [0], []))).edges()


@case("dgl")
def segments_past_the_rows(dgl):
    return dgl.ops.segment_reduce(tensor([2]), foreign(1)).item() == 1001


@case("dgl")
def segments_of_negative_length(dgl):
    return dgl.ops.segment_reduce(tensor([2, -1, 2]), ones(3)).sum() > 3


@case("dgl")
def product_with_no_matrix(dgl):
    return dgl.ops.gather_mm(ones(1, 9), ones(2, 9, 1), idx_b=tensor([7])).item() == 9


@case("dgl")
def sample_of_no_node(dgl):
    dgl.sampling.sample_neighbors(dgl.graph(([0], [1])), [FAR], 1)


@case("dgl")
def sample_with_a_fanout_below_minus_one(dgl):
    dgl.sampling.sample_neighbors(dgl.graph(([0], [1])), [1], -2)


@case("dgl")
def top_edges_below_minus_one(dgl):
    graph = dgl.graph(([0], [1]))
    graph.edata["w"] = ones(1)
    dgl.sampling.select_topk(graph, -2, "w")


@case("dgl")
def walk_with_a_negative_weight(dgl):
    graph = dgl.graph(([0, 0, 0], [1, 2, 3]))
    graph.edata["p"] = tensor([1.0, -1.0, 1.0])
    return len(dgl.sampling.random_walk(graph, [0] * 99, length=1, prob="p")[0][:, 1].unique()) == 1


@case("dgl")
def walk_with_p_zero(dgl):
    dgl.sampling.node2vec_random_walk(dgl.graph(([0, 1], [1, 2])), [0], 0, 1, 2)


@case("dgl")
def walk_of_negative_length(dgl):
    dgl.sampling.random_walk(dgl.graph(([0], [1])), [0], length=-1)


@case("dgl")
def walk_along_no_relation(dgl):
    dgl.sampling.random_walk(dgl.heterograph({("a", "r", "b"): ([0], [0])}), [0], metapath=[])


@case("dgl")
def walk_with_too_few_restart_probabilities(dgl):
    ring = dgl.graph(([0, 1], [1, 0]))
    return dgl.sampling.random_walk(ring, [0], length=2, restart_prob=foreign(0))[0][0, 2] == -1


@case("dgl")
def choice_among_too_few_weights(dgl):
    return dgl.random.choice(3, 2, replace=False, prob=tensor([0.0, 1.0, 0.0])).min() == -1


@case("dgl")
def softmax_of_too_few_logits(dgl):
    return dgl.ops.edge_softmax(dgl.graph(([0, 1, 2], [1, 1, 1])), foreign(0, 0)).sum() < 0.5


def typed_graph(gb, types=(0, 0, 1, 1), indptr=(0, 4, 4, 4, 4)):
    if not isinstance(
        gb.fused_csc_sampling_graph(tensor([0, 1]), tensor([0]))._c_csc_graph, torch.ScriptObject
    ):
        raise ImportError("the native library is missing")
    return gb.fused_csc_sampling_graph(
        tensor(indptr),
        torch.arange(4),
        tensor([0, 2, 4]),
        tensor(types),
        {"a": 0, "b": 1},
        {"a:r:a": 0, "b:s:a": 1},
    )


@case("dgl.graphbolt")
def graphbolt_with_pointers_past_its_edges(gb):
    typed_graph(gb, indptr=(0, FAR, FAR, FAR, FAR)).sample_neighbors(
        {"a": tensor([0])}, tensor([-1, -1])
    )


@case("dgl.graphbolt")
def graphbolt_sample_of_no_node(gb):
    typed_graph(gb).sample_neighbors({"a": tensor([FAR])}, tensor([-1, -1]))


@case("dgl.graphbolt")
def graphbolt_with_unsorted_types(gb):
    graph = typed_graph(gb, types=(1, 0, 1, 0))
    sample = graph.sample_neighbors({"a": tensor([0])}, tensor([-1, 0]))
    return sample.sampled_csc["a:r:a"].indices.tolist() != [1, 3]


def outcome(function, module):
    reading, writing = os.pipe()
    if os.fork() == 0:
        signal.setitimer(signal.ITIMER_VIRTUAL, 2)  # of the processor's time, however busy it is
        try:
            result = "nonsense" if function(module) else "works"
        except gnnguard.GuardError:
            result = "refused"
        except Exception as error:
            result = "absent" if isinstance(error, ImportError) else "raises"
        os.write(writing, result.encode())
        os._exit(0)
    os.close(writing)
    status = os.wait()[1]
    if os.WIFSIGNALED(status):
        return "hangs" if os.WTERMSIG(status) == signal.SIGVTALRM else "crashes"
    return os.read(reading, 99).decode()


if __name__ == "__main__":
    torch.set_num_threads(1)
    outcomes = {}
    for name, (library, function) in CASES.items():
        try:
            module = importlib.import_module(library)
        except ImportError:
            continue
        if is_real(library) and not is_stand_in(library):
            with gnnguard.enable(only=NEEDED_TO_IMPORT if "--bare" in sys.argv else None):
                outcomes[name] = outcome(function, module)
    print(json.dumps(outcomes))
