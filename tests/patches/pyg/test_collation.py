import pickle
import random

import pytest
import torch
from support import bare, pairs, refused, require, warned

import gnnguard

require("torch_geometric", "2.3.1")
from torch_geometric.data import Batch, Data, HeteroData  # noqa: E402
from torch_geometric.loader import DataLoader  # noqa: E402
from torch_geometric.nn import global_add_pool  # noqa: E402

collate = Batch.from_data_list
LINK = ("atom", "in", "ring")


def graph(nodes=2, edges=((0,), (1,)), dtype=torch.long, **more):
    return Data(x=torch.ones(nodes, 1), edge_index=torch.tensor(edges, dtype=dtype), **more)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore::gnnguard.GuardWarning")
def test_nothing_is_lost_wherever_something_is_missing(seed):
    rng, plain, typed, expected, typed_expected = random.Random(seed), [], [], set(), set()
    rings = 0
    for position in range(5):
        how = "full" if position == seed % 5 else rng.choice(["full", "absent", "float", "narrow"])
        plain.append(Data(x=torch.ones(100, 1)))
        typed.append(HeteroData(atom={"x": torch.ones(3, 1)}))
        if how == "float":
            plain[-1].edge_index = torch.tensor([[], []])
        elif how != "absent":
            plain[-1].edge_index = torch.tensor(
                [[0], [99]], dtype=torch.uint8 if how == "narrow" else torch.long
            )
            plain[-1].edge_attr = torch.ones(1, 2)
            typed[-1]["ring"].x, typed[-1][LINK].edge_index = (
                torch.ones(2, 1),
                torch.tensor([[2], [1]]),
            )
            expected.add((100 * position, 100 * position + 99))
            typed_expected.add((3 * position + 2, rings + 1))
            rings += 2
    batch, typed_batch = collate(plain), collate(typed)
    assert batch.edge_index.dtype == torch.long and pairs(batch.edge_index) == expected
    assert (
        len(batch.edge_attr) == len(expected)
        and pairs(typed_batch[LINK].edge_index) == typed_expected
    )
    assert len(typed_batch["ring"].ptr) == 6 and typed_batch[seed % 5][
        LINK
    ].edge_index.tolist() == [[2], [1]]
    assert sum("edge_attr" in sample for sample in plain) == len(
        expected
    )  # the samples are untouched


@pytest.mark.parametrize("position", range(3))
def test_errors_name_the_sample(position):
    def with_one(odd, **usual):
        return [odd if i == position else graph(**usual) for i in range(3)]

    for edges in (((0,), (2,)), ((-1,), (0,))):
        with refused(rf"sample {position} of the batch\): edge_index\["):
            collate(with_one(graph(edges=edges)))
    missing = rf"sample {position} of the batch\): y is missing"
    with pytest.raises(KeyError, match=missing) if position else warned(f"{missing}.*left out"):
        assert "y" not in collate(with_one(graph(), y=torch.ones(1)))
    assert "y" not in collate(with_one(graph(), y=torch.ones(1)), exclude_keys=["y"])
    with gnnguard.enable(strict=True), refused(f"sample {position} of the batch.*strict"):
        collate(with_one(Data(x=torch.ones(1, 1))))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_adds_the_dataset_index(workers):
    dataset = [graph(edges=((0,), (1 + (i == 6),))) for i in range(8)]
    with refused("sample 2 of the batch, dataset index 6"):
        list(DataLoader(dataset, 4, num_workers=workers))


def test_a_typed_edge_that_leaves_its_graph():
    samples = [
        HeteroData(
            {
                "atom": {"x": torch.ones(5, 1)},
                "ring": {"x": torch.ones(1, 1)},
                LINK: {"edge_index": torch.tensor([[4], [i]])},
            }
        )
        for i in (1, 0)
    ]
    with refused(r"sample 0 .*'ring'\)\].edge_index\[1, 0\] is 1"):
        collate(samples)


class Bipartite(Data):
    def __inc__(self, key, value, *args, **kwargs):
        return torch.tensor([[len(self.x)], [self.targets]]) if key == "edge_index" else 0


class Global(Data):
    def __inc__(self, *args, **kwargs):
        return 0


@pytest.mark.parametrize("kind", [Bipartite, Global])
def test_custom_increments_stay_legal(kind):
    samples = [kind(x=torch.ones(2, 1), edge_index=torch.tensor([[1], [8]]), targets=9)] * 3
    assert torch.equal(collate(samples).edge_index, bare(lambda: collate(samples)).edge_index)


def test_a_last_graph_without_nodes_is_announced_where_it_matters():
    batch = collate([graph(), graph(0, ((), ()))])
    assert len(global_add_pool(batch.x, batch.batch, batch.num_graphs)) == 2
    with warned("size=batch.num_graphs"):
        assert len(global_add_pool(batch.x, batch.batch)) == 1
    batch = collate([graph(0, ((), ())), graph()])
    assert global_add_pool(batch.x, batch.batch).tolist() == [[0], [2]]


def test_narrow_ids_are_widened_only_when_they_overflow():
    samples = [graph(100, ((0,), (99,)), torch.uint8)] * 3
    assert collate(samples[:2]).edge_index.dtype == torch.uint8
    assert collate(samples).edge_index.tolist() == [[0, 100, 200], [99, 199, 299]]


def test_label_ids_of_the_whole_dataset_come_back_unchanged():
    samples = [graph(edge_label_index=torch.tensor([[100], [200]]))] * 2
    with warned(r"edge_label_index\[0, 0\] is 100"):
        assert collate(samples)[1].edge_label_index.tolist() == [[100], [200]]


def test_a_step_of_zero_means_shared_ids():
    class Document(HeteroData):
        def __inc__(self, key, value, *args, **kwargs):
            return torch.tensor([[2], [0]]) if key == "edge_index" else 0

    words = {"edge_index": torch.tensor([[0, 1], [5, 9]])}
    data = Document({"line": {"x": torch.ones(2, 1)}, ("line", "has", "word"): words})
    assert collate([data, data])["has"].edge_index.tolist() == [[0, 1, 2, 3], [5, 9, 5, 9]]


def test_samples_keep_no_trace_of_a_repair():
    samples = [Data(x=torch.ones(0, 1)), graph(z=torch.ones(2)), graph(z=torch.ones(2))]
    before = [pickle.dumps(sample) for sample in samples]
    with warned("is missing"):
        assert len(collate(samples).z) == 4
    assert [pickle.dumps(sample) for sample in samples] == before


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 2)])
def test_a_batch_of_sloppy_empty_edge_lists(count, shape):
    with warned("has no edges"):
        batch = collate([Data(x=torch.ones(2, 1), edge_index=torch.empty(shape))] * count)
    for edges in (batch.edge_index, batch[count - 1].edge_index):
        assert (edges.shape, edges.dtype) == ((2, 0), torch.long)


def test_edge_lists_that_are_all_transposed():
    with refused(r"shape \[4, 2\].*Transpose"):
        collate([graph(edges=[[0, 1]] * 4)] * 2)
    with warned(r"shape \[3, 2\]"):
        assert collate([graph(edges=[[0, 1]] * 3)] * 2).edge_index.shape == (3, 4)


def test_float_ids_are_widened_only_when_they_are_rounded():
    small, large = graph(dtype=torch.half), graph(3000, dtype=torch.half)
    assert collate([small, large]).edge_index.dtype == torch.half
    assert collate([large, small]).edge_index.tolist() == [[0, 3000], [1, 3001]]


def test_a_count_that_the_features_imply_may_be_missing():
    with gnnguard.enable(strict=True):
        assert collate([graph(num_nodes=2), graph(), graph(num_nodes=2)]).num_nodes == 6


def test_samples_on_a_device(device):
    good = Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2).to(device)
    assert Batch.from_data_list([good, good]).edge_index.tolist() == [[0, 2], [1, 3]]
    with refused("is 2"):
        Batch.from_data_list([Data(edge_index=good.edge_index + 1, num_nodes=2), good])
