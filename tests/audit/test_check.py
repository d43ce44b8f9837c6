import json
import tracemalloc

import pytest
import torch
from support import refused, require

import gnnguard

require("torch_geometric", "2.3.1")
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset, TemporalData  # noqa: E402
from torch_geometric.transforms import RandomLinkSplit, ToUndirected  # noqa: E402


def graph(**changes):
    fields = {
        "x": torch.ones(3, 2),
        "edge_index": torch.tensor([[0, 1], [1, 2]]),
        "edge_attr": torch.ones(2),
        "y": torch.ones(1),
    }
    return Data(**{**fields, **changes})


def summary(report):
    return [(f.index, f.attribute, f.kind, f.severity) for f in report]


def test_healthy_data_gives_no_finding(dataset):
    cora = {
        name: torch.from_numpy(array)
        for name, array in dataset("cora").items()
        if name != "num_nodes"
    }
    assert gnnguard.check(Data(**{**cora, "edge_index": cora["edge_index"].long()})) == []
    samples = [graph(), graph(x=torch.ones(9, 2), y=torch.tensor([float("nan")]))]
    assert (
        gnnguard.check(samples)
        == gnnguard.check(Batch.from_data_list(samples))
        == gnnguard.check(iter([]))
        == []
    )


@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize(
    "changes,attribute,kind,value",
    [
        ({"edge_index": torch.tensor([[0, 1], [1, 7]])}, "edge_index", "id out of range", 7),
        ({"edge_index": torch.tensor([[1, 2], [2, 3]])}, "edge_index", "apparently 1-based", 3),
        ({"edge_index": torch.ones(2, 2)}, "edge_index", "wrong dtype", "torch.float32"),
        ({"edge_index": torch.ones(3, 2, dtype=torch.long)}, "edge_index", "wrong shape", [3, 2]),
        ({"edge_attr": torch.ones(2, device="meta")}, "edge_attr", "wrong device", "meta"),
        ({"edge_attr": torch.ones(5)}, "edge_attr", "lengths disagree", 5),
        ({"x": torch.full((3, 2), float("inf"))}, "x", "not finite", float("inf")),
        (
            {"edge_index": torch.ones(2, 0, dtype=torch.long), "edge_attr": torch.ones(0)},
            "num_edges",
            "empty graph",
            0,
        ),
        ({"y": None}, "y", "differs between samples", "missing"),
        (
            {"x": torch.ones(3, 4)},
            "x",
            "differs between samples",
            "torch.float32 with rows of shape [4] on cpu",
        ),
    ],
)
def test_each_kind_is_found_in_its_sample(position, changes, attribute, kind, value):
    report = gnnguard.check(graph(**changes) if i == position else graph() for i in range(4))
    assert {finding.index for finding in report} == {position}
    assert (attribute, kind, value) in [(f.attribute, f.kind, f.value) for f in report if f.remedy]


def test_typed_and_dgl_graphs():
    typed = HeteroData(
        {
            "a": {"x": torch.ones(5, 1)},
            "b": {"x": torch.ones(1, 1)},
            ("a", "r", "b"): {"edge_index": torch.tensor([[4], [1]])},
        }
    )
    assert [f.attribute for f in gnnguard.check(typed)] == ["('a', 'r', 'b').edge_index"]
    found = require("dgl").graph(([0], [1]))
    found.ndata["h"] = torch.tensor([0.0, float("nan")])
    assert summary(gnnguard.check([(found, 1)])) == [(0, "ndata['h']", "not finite", "error")]


def test_it_goes_on_past_failures_and_renders_them_as_text():
    class Files:
        def __len__(self):
            return 20

        def __getitem__(self, index):
            if index % 2:
                raise OSError("<script>\x1b[2J")
            return graph(x=torch.full((3, 2), float("nan"))) if index == 18 else graph()

    report = gnnguard.check(Files())
    assert len(report) == 11 and "fails to load, in 10 samples (1, 3, 5," in str(report)
    assert "\x1b" not in str(report) and "<script>" not in report._repr_html_()
    assert json.loads(report.to_json())["findings"][-2]["value"] == "nan"
    with refused("got a str"):
        gnnguard.check("graphs.pt")


def test_memory_does_not_grow_with_the_dataset():
    def peak(count):
        graphs = InMemoryDataset()
        graphs._data, graphs.slices = InMemoryDataset.collate([graph()] * count)
        tracemalloc.start()
        assert gnnguard.check(graphs).checked == count
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(300) + 300_000 > peak(3000)


def test_leaks_between_splits():
    data = ToUndirected()(Data(edge_index=torch.randint(300, (2, 900)), num_nodes=300))
    splits = RandomLinkSplit(is_undirected=True)(data)
    assert gnnguard.check_split(*splits) == []
    splits[0].edge_index = data.edge_index
    assert {(f.index, f.kind) for f in gnnguard.check_split(*splits)} == {
        (i, "leak into train's graph") for i in (1, 2)
    }


def test_a_reverse_relation_that_was_not_split_leaks():
    data = HeteroData(
        {
            "a": {"num_nodes": 50},
            "b": {"num_nodes": 50},
            ("a", "r", "b"): {"edge_index": torch.arange(50).repeat(2, 1)},
        }
    )
    data, relation = ToUndirected()(data), ("a", "r", "b")
    assert (
        gnnguard.check_split(
            *RandomLinkSplit(edge_types=relation, rev_edge_types=("b", "rev_r", "a"))(data)
        )
        == []
    )
    assert {f.index for f in gnnguard.check_split(*RandomLinkSplit(edge_types=relation)(data))} == {
        1,
        2,
    }


def test_hazards_that_would_give_a_wrong_result_without_an_error():
    ring = torch.tensor([[0, 1, 2], [1, 2, 0]])
    times = torch.tensor([2, 1, 3])
    adj = torch.sparse_csr_tensor(torch.tensor([0, 1, 1, 1]), torch.tensor([7]), [1.0], (3, 3))
    samples = {
        ("edge_index", "bad value", "error"): graph(batch=torch.tensor([0, 0, 1])),
        ("pos", "imprecise", "warning"): graph(pos=torch.eye(3) + 1e6),
        ("weight", "ambiguous", "warning"): Data(torch.ones(3, 1), ring, weight=torch.ones(3)),
        ("adj_t", "id out of range", "error"): Data(torch.ones(3, 1), adj_t=adj),
        ("t", "not sorted", "warning"): TemporalData(src=ring[0], dst=ring[1], t=times),
    }
    for expected, sample in samples.items():
        assert summary(gnnguard.check([sample])) == [(0, *expected)]
    assert gnnguard.check(TemporalData(src=ring[0], dst=ring[1], t=times.sort()[0])) == []


def test_an_edge_between_the_graphs_of_a_batch():
    batch = Batch.from_data_list([graph(), graph()])
    batch.edge_index[1, 0] = 4
    assert [(f.attribute, f.severity) for f in gnnguard.check(batch)] == [("edge_index", "error")]


def test_a_stream_of_events():
    ids = torch.tensor([-1, 0, 1])
    report = gnnguard.check(TemporalData(src=ids, dst=ids + 1, t=ids, msg=torch.ones(2, 1)))
    assert [(f.attribute, f.kind) for f in report] == [
        ("src", "id out of range"),
        ("msg", "lengths disagree"),
    ]
