import contextlib
import functools
import random
import re
import warnings

import pytest
import torch
from support import bare, require

import gnnguard

require("torch_geometric", "2.3.1")
from torch_geometric.data import Batch, Data, HeteroData, storage  # noqa: E402
from torch_geometric.data import collate as upstream  # noqa: E402
from torch_geometric.data.data import BaseData  # noqa: E402
from torch_geometric.loader import DataLoader  # noqa: E402

LINK = ("atom", "in", "ring")
ONCE = re.compile("deprecated|Sparse invariant")  # torch gives these once per process


class Molecule(Data):
    pass


def described(value):
    """All that a program can tell about a result."""
    if isinstance(value, BaseData):
        stores = [{k: v for k, v in vars(s).items() if k != "_parent"} for s in value.stores]
        return type(value), described(stores)
    if isinstance(value, dict):
        return type(value), [(key, described(each)) for key, each in value.items()]
    if isinstance(value, (list, tuple)):
        return type(value), list(map(described, value))
    if not isinstance(value, torch.Tensor):
        return type(value), value
    if value.is_meta or value.is_sparse:
        return value.device, value.layout, value.shape
    memory = value.stride(), value.storage_offset(), value.is_shared(), value._base is None
    return type(value), value.dtype, value.shape, memory, type(value.grad_fn), value.tolist()


def outcome(call):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        try:
            result = described(call())
        except Exception as error:
            result = type(error), str(error)
    return result, [(str(w.message), w.filename) for w in seen if not ONCE.search(str(w.message))]


def fast(call):
    with gnnguard.enable(only=["pyg.fast_collation"]):
        return call()


def assert_same(call):
    assert fast(lambda: outcome(call)) == bare(lambda: outcome(call))


def ops_of(samples, **options):
    with torch.autograd.profiler.profile() as profile:
        Batch.from_data_list(samples, **options)
    return sum(event.name in ("aten::add", "aten::full") for event in profile.function_events)


def graph(kind=Data, nodes=3):
    edges = torch.tensor([[0, 1], [1, 2]])
    return kind(x=torch.arange(nodes * 2.0).view(nodes, 2), edge_index=edges, y=1)


def typed_graph():
    data = HeteroData(atom={"x": torch.ones(3, 1)}, ring={"num_nodes": 2})
    data[LINK].edge_index = torch.tensor([[0, 2], [1, 1]])
    return data


def ids(rng, *shape):
    return torch.randint(rng.choice([3, 100]), shape)


# By name, from the random source and the numbers of nodes and edges.
USUAL = {
    "x": lambda rng, n, e: torch.rand(n, 2),
    "pos": lambda rng, n, e: torch.rand(3, n + rng.randrange(2), requires_grad=True).t(),
    "feat": lambda rng, n, e: torch.rand(n, 2, 2, 2).to(memory_format=torch.channels_last),
    "num_nodes": lambda rng, n, e: n + 1,
    "node_mask": lambda rng, n, e: torch.ones(n, dtype=torch.bool),
    "edge_attr": lambda rng, n, e: torch.rand(e, 2).half(),
    "edge_label_index": lambda rng, n, e: ids(rng, e, 2).t(),
    "face": lambda rng, n, e: ids(rng, 3, e).int(),
    "root_index": lambda rng, n, e: ids(rng, 1),
    "scalar_index": lambda rng, n, e: ids(rng),
    "number_index": lambda rng, n, e: e,
    "narrow_index": lambda rng, n, e: ids(rng, e).to(torch.int8),
    "float_index": lambda rng, n, e: ids(rng, 2, e).float(),
    "deep_index": lambda rng, n, e: ids(rng, 2, 2, e),
    "part_batch": lambda rng, n, e: ids(rng, n + 1),
    "y": lambda rng, n, e: torch.tensor(rng.random()),
    "weight": lambda rng, n, e: rng.choice([1, 0.5]),
    "flag": lambda rng, n, e: True,
    "name": lambda rng, n, e: "text",
    "ptr": lambda rng, n, e: ids(rng, 2),
    "parts": lambda rng, n, e: {"index": ids(rng, e), "z": [torch.rand(n)]},
}
ODD = [
    lambda value: value.int(),
    lambda value: value.double(),
    lambda value: value.unsqueeze(0),
    lambda value: value.flatten(),
    lambda value: value.new_empty(0),
    lambda value: value.sum(),
    lambda value: value.tolist(),
    lambda value: value.detach().to_sparse(),
    lambda value: value.to("meta"),
    lambda value: torch.nn.Parameter(value.detach(), requires_grad=False),
    lambda value: None,
]


def drawn(seed):
    """Samples and options. In a third of the draws one value is unlike the others."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    names = {*rng.sample(list(USUAL), rng.randrange(7)), *rng.choice([["x"]] * 4 + [[]])}
    names = rng.sample(sorted(names), len(names))
    kind, dtype = (
        rng.choice([Data, Molecule, HeteroData]),
        rng.choice([torch.long] * 3 + [torch.int]),
    )
    samples = [kind() for _ in range(rng.choice([1, 2, 3, 9]))]
    for data in samples:
        n, e = rng.randrange(5), rng.randrange(4)
        edges = ids(rng, 2, e).to(dtype)
        if kind is HeteroData:
            data["ring"].x = torch.rand(rng.randrange(3), 1)
        for name in names if rng.random() < 0.97 else names[::-1]:
            for store in (data["atom"], data[LINK], data) if kind is HeteroData else (data,):
                store[name] = USUAL[name](rng, n, e)
        (data[LINK] if kind is HeteroData else data).edge_index = edges
    store = rng.choice(rng.choice(samples).stores)
    tensors = [name for name, value in store.items() if isinstance(value, torch.Tensor)]
    if tensors and rng.random() < 1 / 3:
        name = rng.choice(tensors)
        store[name] = rng.choice(ODD)(store[name])
    options = ("follow_batch", "exclude_keys")
    return samples, {o: rng.sample([*names, "edge_index"], rng.randrange(2)) for o in options}


def each_way(seed):
    samples, options = drawn(seed)
    return [
        outcome(lambda: Batch.from_data_list(samples, **options)),
        outcome(lambda: Batch.from_data_list(samples, **options).to_data_list()),
        outcome(lambda: upstream.collate(type(samples[0]), samples, False, False, **options)),
        outcome(lambda: samples),
    ]


SEEDS = range(250)


def test_every_outcome_is_upstreams():
    expected = bare(lambda: list(map(each_way, SEEDS)))
    for seed, found in zip(SEEDS, fast(lambda: list(map(each_way, SEEDS)))):
        assert found == expected[seed], seed


def in_worker(seeds):
    return [repr(each_way(seed)) for seed in seeds]


def test_every_outcome_in_a_worker_is_upstreams():
    def load():
        loader = torch.utils.data.DataLoader(
            SEEDS[:100], 50, num_workers=1, collate_fn=in_worker, multiprocessing_context="fork"
        )
        return [each for part in loader for each in part]

    for seed, (found, expected) in enumerate(zip(fast(load), bare(load))):
        assert found == expected, seed


def test_a_loader_with_a_worker_and_the_guards_gives_upstreams_batches():
    def load():
        return described(list(DataLoader([graph(nodes=n) for n in range(3, 9)], 4, num_workers=1)))

    assert load() == bare(load)


@pytest.mark.parametrize("make", [graph, lambda: graph(Molecule), typed_graph])
def test_the_ops_do_not_grow_with_the_graphs(make):
    few, many = ([make() for _ in range(count)] for count in (2, 30))
    assert ops_of(many, follow_batch=["x"]) == ops_of(few, follow_batch=["x"])
    assert bare(lambda: ops_of(many) > ops_of(few))


@pytest.mark.parametrize("count", [1, 3])
def test_the_batch_has_resizable_memory_of_its_own(count):
    samples = [graph() for _ in range(count)]
    before = described(samples)
    batch = Batch.from_data_list(samples)
    tensors = [*batch.to_dict().values(), *batch._slice_dict.values(), *batch._inc_dict.values()]
    assert len({tensor.data_ptr() for tensor in tensors}) == len(tensors)
    for tensor in tensors:
        tensor.fill_(7).resize_(1000)
    assert described(samples) == before


@pytest.mark.parametrize("make", [graph, typed_graph])
@pytest.mark.parametrize(
    "owner, name",
    [
        *((kind, name) for kind in (Data, HeteroData) for name in ("__inc__", "__cat_dim__")),
        (BaseData, "num_nodes"),
        (storage.NodeStorage, "num_nodes"),
        (storage.EdgeStorage, "size"),
        *(
            (upstream, name)
            for name in ("_collate", "_batch_and_ptr", "get_incs", "cumsum", "repeat_interleave")
        ),
    ],
)
def test_the_programs_replacements_run_as_often_as_on_upstream(monkeypatch, make, owner, name):
    samples, calls, hook = [make() for _ in range(3)], [], getattr(owner, name)
    function = getattr(hook, "fget", hook)

    @functools.wraps(function)
    def counted(*args, **kwargs):
        calls.append(name)
        return function(*args, **kwargs)

    def run():
        calls.clear()
        return Batch.from_data_list(samples, follow_batch=["x"]), len(calls)

    monkeypatch.setattr(owner, name, counted if hook is function else property(counted))
    assert_same(run)


class Pair(Data):
    def __inc__(self, key, value, *args, **kwargs):
        return 10


class Stacked(Data):
    def __cat_dim__(self, key, value, *args, **kwargs):
        return None if key == "edge_index" else 0


class Padded(Data):
    num_nodes = property(lambda self: 8)


def with_own_hook():
    data = graph()
    vars(data)["__inc__"] = lambda *args: 5
    return data


def with_edges(edges, nodes=3):
    return Data(edge_index=edges, num_nodes=nodes)


def without_link():
    data = typed_graph()
    del data[LINK]
    return data


def with_one_row():
    data = typed_graph()
    data[LINK].edge_index = torch.tensor([[0, 1]])
    return data


FALLBACKS = {
    "own increments": lambda: [graph(Pair)] * 3,
    "own dimension": lambda: [graph(Stacked)] * 3,
    "own count": lambda: [graph(Padded)] * 3,
    "mixed classes": lambda: [graph(), graph(Pair), graph()],
    "a sample's own hook": lambda: [graph(), with_own_hook(), graph()],
    "no count": lambda: [Data(edge_index=torch.tensor([[0], [1]]))] * 3,
    "a negative count": lambda: [Data(num_nodes=-1)] * 2,
    "a count in a tensor": lambda: [Data(num_nodes=torch.tensor(2))] * 2,
    "large graphs": lambda: [with_edges(torch.ones(2, 5000, dtype=torch.long), 5000)] * 2,
    "a missing type": lambda: [typed_graph(), without_link(), typed_graph()],
    "a row that broadcasts": lambda: [typed_graph(), with_one_row()],
    "batches": lambda: [Batch.from_data_list([graph()] * 2)] * 2,
    "a tuple": lambda: (graph(), graph()),
    "no graphs": lambda: [],
    "no graph": lambda: [graph(), None],
}


@pytest.mark.parametrize("case", FALLBACKS)
def test_unusual_samples_get_upstreams_outcome(case):
    assert_same(lambda: Batch.from_data_list(FALLBACKS[case]()))


def test_int32_ids_wrap_as_upstreams_do():
    samples = [with_edges(torch.tensor([[0], [2**30]], dtype=torch.int), 2**30 + 1)] * 2
    assert_same(lambda: upstream.collate(Data, samples, add_batch=False))


def test_a_default_device_is_followed():
    samples = [Data(x=torch.ones(2, 1))] * 2

    def run():
        with (
            torch.device("meta") if hasattr(torch.device, "__enter__") else contextlib.nullcontext()
        ):
            return upstream.collate(Data, samples, increment=False)

    assert_same(run)
