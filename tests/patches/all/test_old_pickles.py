"""Graphs, datasets and models that real old releases pickled."""

import collections
import copy
import io
import pickle

import numpy
import pytest
import torch
from old_recordings import read, recording, releases, reloaded
from support import bare, older, require

import gnnguard

PYG, DGL = releases("graphs", "torch_geometric"), releases("graphs", "dgl")


@pytest.fixture(params=["pickle", "torch.load", "weights_only"])
def objects(request, release):
    """Everything that the release saved, opened in one of three ways."""
    safely = request.param == "weights_only"
    saved = read(recording("graphs", release))["objects"]
    if safely:
        require("torch", "2.6")
        require(release.split("-")[0], "2.4" if release in PYG else None)
    with gnnguard.enable(strict=True):
        if request.param == "pickle":
            return {name: pickle.loads(forms["pickle"]) for name, forms in saved.items()}
        files = {name: io.BytesIO(forms["torch"]) for name, forms in saved.items()}
        return {name: torch.load(file, weights_only=safely) for name, file in files.items()}


def assert_is_sample(data, nodes):
    assert data.x.view(-1).tolist() == list(range(nodes, 2 * nodes)) and data.y.tolist() == [nodes]
    assert data.edge_index.tolist() == [list(range(1, nodes)), list(range(nodes - 1))]
    assert data.num_nodes == nodes and int(data.rank) == 2 * nodes


@pytest.mark.parametrize("release", PYG)
def test_pyg_data_and_batches(objects, release):
    from torch_geometric.data import Batch, Data

    data, batch, arrays = objects["data"], objects["batch"], objects["arrays"]
    twin = copy.copy(data)
    twin.rank = 0
    assert_is_sample(data, 4)
    assert type(data) is Data and twin.rank == 0 and not hasattr(data, "edge_label")
    assert Batch.from_data_list([data, data]).num_nodes == 8
    assert data.get_all_edge_attrs()[0].layout.value == "coo"
    assert isinstance(batch, Batch) and (batch.num_graphs, batch.num_nodes) == (3, 9)
    samples = [] if release.endswith("1.3.0") else batch.to_data_list()  # it kept no slices
    for sample, nodes in zip(samples, (2, 4, 3)):
        assert_is_sample(sample, nodes)
    assert objects["isolated"].num_nodes == 5
    assert (arrays.ids.tolist(), arrays.mass, arrays.names.tolist()) == ([0, 1, 2], 1.5, ["C"])
    if "temporal" in objects:
        assert objects["temporal"][1:].t.tolist() == [2, 4]
    if "typed" in objects:
        assert objects["typed batch"][1].to_homogeneous().num_edges == objects["typed"].num_edges


@pytest.mark.parametrize("release", ["torch_geometric-1.7.2"])
def test_a_program_can_still_convert_old_data_through_its_dict(objects):
    from torch_geometric.data import Data

    old = objects["data"]
    assert isinstance(old, Data) and old.__dict__["x"].shape == (4, 1)
    assert_is_sample(Data.from_dict(old.__dict__), 4)


@pytest.mark.parametrize(
    "use",
    [
        "Batch.from_data_list([data, data])[1]",
        "next(iter(DataLoader([data])))[0]",
        "setattr(data, 'label', 1) or data",
        "delattr(data, 'label') or data",
        "copy.deepcopy(data)",
        "pickle.loads(pickle.dumps(data))",
        "len(data) and 'x' in data and data",
        "ToDevice('cpu')(data)",
    ],
)
def test_any_use_of_old_data_can_be_its_first(use):
    saved = read(recording("graphs", "torch_geometric-1.7.2"))["objects"]["data"]
    names = {}
    for module in ("data", "loader", "transforms"):
        names.update(vars(require(f"torch_geometric.{module}")))
    names.update(copy=copy, pickle=pickle, data=pickle.loads(saved["pickle"]))
    assert_is_sample(eval(use, names), 4)


@pytest.mark.parametrize("subset", [{}, {"__indices__": [2, 0]}, {"_indices": [2, 0]}])
def test_a_dataset_that_was_pickled_whole(subset):
    data = require("torch_geometric.data")
    graphs = [data.Data(x=torch.ones(nodes, 1)) for nodes in (1, 2, 3)]
    state = dict.fromkeys(("root", "transform", "pre_transform", "pre_filter"))
    state.update(zip(("data", "slices"), data.InMemoryDataset.collate(graphs)), **subset)

    class Old:
        def __reduce__(self):
            return object.__new__, (data.InMemoryDataset,), state

    dataset = copy.copy(Old())
    assert [graph.num_nodes for graph in dataset] == ([3, 1] if subset else [1, 2, 3])
    assert dataset[1:][0].num_nodes == (1 if subset else 2)


def test_todays_datasets_are_copied_as_before():
    class Slotted(require("torch_geometric.data").InMemoryDataset):
        __slots__ = ("kind",)

    class Restoring:
        def __setstate__(self, state):
            vars(self).update(state[0], restored=True)

    plain, mixed = Slotted(), type("Mixed", (Slotted, Restoring), {})()
    plain.kind = mixed.kind = 1
    assert copy.copy(plain).kind == 1 and vars(copy.copy(plain)) == vars(plain)
    assert copy.copy(mixed).restored


def written(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return str(folder)


@pytest.mark.parametrize("release", PYG)
def test_processed_datasets_open_and_stay_as_they_are(release, tmp_path):
    saved = read(recording("graphs", release))["datasets"]
    from torch_geometric import data, datasets, loader, transforms

    if older("torch_geometric", "2.4") and not older("torch", "2.6"):
        pytest.skip("this PyG's Data cannot be read under weights_only")

    class Own(data.InMemoryDataset):
        raw_file_names, processed_file_names = [], ["data.pt"]

        def __init__(self, name):
            super().__init__(written(saved[name], tmp_path / name), None, transforms.Constant())
            self.data, self.slices = torch.load(self.processed_paths[0])

        def process(self):
            raise AssertionError("processed again")

    three = Own("three")
    for sample, nodes in zip([*three, *Own("one")], (2, 4, 3, 4)):
        assert_is_sample(sample, nodes)
    assert [batch.num_nodes for batch in loader.DataLoader(three, batch_size=2)] == [6, 3]
    for name, position in (("named", 1), ("one named", 0)) if "named" in saved else ():
        dataset = Own(name)
        for sample in (dataset[position], dataset[position]):
            assert (sample.name, sample.ids.tolist()) == ("graph 1", [0, 1, 2])

    root = tmp_path / "TUDataset"
    files = {name: content for name, content in saved["TUDataset"].items() if "raw" in name}
    files.update(
        {
            f"T/processed/{name.split('/')[-1]}": content
            for name, content in saved["TUDataset"].items()
            if "processed" in name
        }
    )
    dortmund = datasets.TUDataset(written(files, root), "T")
    assert (dortmund.num_node_attributes, dortmund.num_node_labels) == (2, 3)
    assert dortmund[1].x.argmax(1).tolist() == [2, 1, 0] and dortmund[1].num_edges == 2
    assert all((root / name).read_bytes() == content for name, content in files.items())


@pytest.mark.parametrize("release", DGL)
def test_dgl_graphs(objects, release):
    import dgl

    def sums(graph, relation=None):
        graph.update_all(dgl.function.copy_e("w", "m"), dgl.function.sum("m", "s"), etype=relation)
        return (graph.nodes["b"].data if relation else graph.ndata)["s"].tolist()

    graph, batch, typed = objects["graph"], objects["batch"], objects["typed"]
    assert [ends.tolist() for ends in graph.edges()] == [[2, 0, 1, 0], [0, 2, 2, 1]]
    assert sums(graph) == [0, 3, 3, 0] and graph.ndata["h"][3].tolist() == [6, 7]
    graph.add_nodes(1)
    assert dgl.batch([graph, graph]).ndata["h"].shape == (10, 2)
    assert batch.batch_size == 2 and dgl.sum_nodes(batch, "h").tolist() == [[12, 16]] * 2
    assert [sums(part) for part in dgl.unbatch(batch)] == [[0, 3, 3, 0]] * 2
    assert objects["subgraph"].ndata["h"].tolist() == [[4, 5], [0, 1]]
    assert sums(typed, "r") == [0, 3, 3] and typed.nodes["b"].data["h"].tolist() == [0, 1, 2]
    assert sums(objects["typed batch"], "r") == [0, 3, 3] * 2
    assert objects["typed batch"].batch_size == (
        1 if "0.4" in release else 2
    )  # 0.4 did not save it
    assert objects["one type"].in_degrees().tolist() == [1, 1, 2]
    assert objects["block"].num_dst_nodes() == 3 and objects["block"].num_edges() == 4
    assert sums(pickle.loads(pickle.dumps(batch))) == [0, 3, 3, 0] * 2


def whole(release, example):
    return read(recording("layers", release))["layers"][example]["whole"]


def test_renewing_a_layer_draws_no_random_numbers_and_it_trains():
    content, before = whole("torch_geometric-1.7.2", "GATConv(4, 3, 2)"), torch.get_rng_state()
    conv = pickle.loads(content)
    assert torch.equal(torch.get_rng_state(), before)
    again = pickle.loads(pickle.dumps(conv))
    again(torch.randn(2, 4), torch.tensor([[0], [1]])).square().sum().backward()
    assert all(parameter.grad is not None for parameter in again.parameters())
    assert again.state_dict().keys() == type(conv)(4, 3, 2).state_dict().keys()


@pytest.fixture
def allowing():
    require("torch", "2.6")
    require("torch_geometric", "2.4")
    return torch.serialization.safe_globals


PLAIN = [
    numpy.arange(6, dtype=">i4").reshape(2, 3).T,
    numpy.array([True, False]),
    numpy.array(["ab", "c"]),
    numpy.zeros((0, 2), "complex64"),
    numpy.float16(0.5),
    numpy.str_(""),
]


def test_plain_numpy_data_loads_under_weights_only(allowing):
    loaded = reloaded([*PLAIN, PLAIN[0]], weights_only=True)
    assert repr(loaded) == repr(pickle.loads(pickle.dumps([*PLAIN, PLAIN[0]], 2)))
    assert (
        loaded[0] is loaded[-1] and loaded[0].flags.writeable and type(loaded[0]) is numpy.ndarray
    )


class Reduces:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


@pytest.mark.parametrize(
    "value",
    [
        numpy.array([None, "text"]),
        numpy.zeros(1, [("field", "O")]),
        Reduces(numpy.ndarray, ((1,), "f8", bytes(8))),
        Reduces(
            numpy.dtype, ("f8",), (3, "<", None, ("a",), {"a": (numpy.dtype("f8"), 0)}, 8, 1, 0)
        ),
        Reduces(numpy.int8(0).__reduce__()[0], ("O", bytes(8))),
    ],
)
def test_other_numpy_data_is_refused_in_words_that_pyg_falls_back_on(allowing, value):
    with pytest.raises(pickle.UnpicklingError, match="add_safe_globals"):
        reloaded(value, weights_only=True)


def test_a_default_dict_gives_way_to_a_dict_only_beside_data(allowing):
    from torch_geometric.data import Data

    data = Data(x=torch.ones(2, 1), y=torch.ones(2))
    data.is_node_attr("x")
    file = io.BytesIO()
    bare(lambda: torch.save((data, collections.defaultdict(dict, a=1, b=2)), file))
    loaded, slices = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert sorted(loaded.node_attrs()) == ["x", "y"] and slices == {"a": 1, "b": 2}
    assert reloaded(collections.defaultdict(dict), weights_only=True)["new"] == {}


def test_a_program_that_allows_numpy_itself_gets_numpy(allowing):
    value = numpy.array([None, "text"])
    with allowing([value.__reduce__()[0], numpy.ndarray, numpy.dtype, type(value.dtype)]):
        assert reloaded(value, weights_only=True).tolist() == [None, "text"]
