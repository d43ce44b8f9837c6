"""What a logical device costs, what it refuses, and what stays as it was."""

import copy
import gc
import warnings

import pytest
import torch
from support import ROOT, bare, refused, require, run_code, search_path
from torch.multiprocessing.reductions import StorageWeakRef

import gnnguard

require("torch", "2.7")
dgl = require("dgl", "1.1.3")
import fake_device  # noqa: E402

fn = dgl.function


@pytest.fixture
def simulated():
    if torch.cuda.is_available():
        pytest.skip("the simulator stands in for a missing GPU")
    with fake_device.simulate() as card:
        card.triton = False
        yield card


def made_on(card, monkeypatch):
    """A list that gets each new tensor."""
    made, place = [], card.place

    def listed(result, device):
        made.extend(fake_device._tensors(result))
        return place(result, device)

    monkeypatch.setattr(card, "place", listed)
    return made


def still_there(made):
    """Their storages that something else refers to."""
    storages = [StorageWeakRef(tensor.untyped_storage()) for tensor in made]
    made.clear()
    gc.collect()
    return {each.cdata for each in storages if not each.expired()}


def ring(nodes=6):
    ids = torch.arange(nodes)
    graph = dgl.graph((torch.cat([ids, ids[:2]]), torch.cat([ids.roll(1), ids[:2]])))
    graph.ndata["x"], graph.edata["w"] = torch.rand(nodes, 4), torch.rand(nodes + 2, 1)
    return graph


@pytest.mark.tooling
def test_a_warm_step_waits_for_nothing(card):
    graph = dgl.batch([ring(), ring(3)]).to("cuda")
    layers = [dgl.nn.SAGEConv(4, 4, kind).cuda() for kind in ("mean", "gcn", "pool")]
    layers.append(dgl.nn.GATConv(4, 2, 2, allow_zero_in_degree=True).cuda())

    def forward():
        x = graph.ndata["x"]
        with graph.local_scope():
            for layer in layers:
                x = graph.ndata["h"] = layer(graph, x).flatten(1)
            graph.update_all(
                lambda edges: {"m": edges.src["h"]}, lambda nodes: {"h": nodes.mailbox["m"].sum(1)}
            )
            dgl.max_nodes(graph, "h")  # its backward has a sync of DGL's own
            return (graph.ndata["h"] * graph.out_degrees()[:, None]).sum()

    graph.ndata["x"], graph.edata["w"]  # DGL moves them when they are first read
    with torch.inference_mode():
        forward()
    assert card.syncs(lambda: forward().backward()) == 0


def test_a_warm_step_uploads_nothing_even_on_a_view(simulated):
    graph, x = dgl.rand_graph(6, 9).to("cuda"), torch.rand(6, 4).cuda()
    dgl.ops.copy_u_sum(graph, x)
    with simulated.counting() as seen:
        for view in (
            graph["_E"],
            graph.local_var(),
            dgl.reverse(graph),
            graph.to("cuda"),
            graph.clone(),
        ):
            dgl.ops.copy_u_mean(view, x)
    assert (seen.syncs, seen.uploaded_bytes) == (0, 0)


def test_the_copies_and_syncs_of_a_batch_do_not_grow_with_it(simulated, monkeypatch):
    def costs(count):
        copies, transfer = [], simulated.transfer
        on_card = [ring().to("cuda") for _ in range(count)]
        with simulated.counting() as seen:
            dgl.unbatch(dgl.batch(on_card))
        moved = dgl.batch([ring() for _ in range(count)])
        with monkeypatch.context() as patch:
            patch.setattr(simulated, "transfer", lambda *how: copies.append(transfer(*how)))
            moved = moved.to("cuda")
            moved.update_all(fn.u_mul_e("x", "w", "m"), fn.sum("m", "y"))
        return seen.syncs, len(copies)

    assert costs(2) == costs(20) and costs(2)[0] == 1


def test_a_readout_of_a_new_batch_waits_for_nothing_unless_its_sizes_are_odd(simulated):
    graphs = [ring(), ring(3)]
    on_card = [graph.to("cuda") for graph in graphs]
    with simulated.counting() as seen:
        for _ in range(2):
            dgl.mean_nodes(dgl.batch(graphs).to("cuda"), "x")
            dgl.sum_edges(dgl.batch(on_card), "w")
    assert seen.syncs == 0
    graphs[0].set_batch_num_nodes(torch.tensor([4, 4]))
    with refused("adds up to 8"):
        dgl.mean_nodes(graphs[0].to("cuda"), "x")


def test_the_gradient_of_segment_mm_does_not_grow_with_the_segments(simulated, monkeypatch):
    rows, matrices = (torch.rand(*shape).cuda().requires_grad_() for shape in ((90, 2), (30, 2, 2)))
    loss = dgl.ops.segment_mm(rows, matrices, torch.full((30,), 3)).sum()
    made = made_on(simulated, monkeypatch)
    loss.backward()
    assert 0 < sum(each.shape == rows.shape for each in made) < 10


def test_a_copy_leaves_nothing_on_the_card(simulated, monkeypatch):
    graph = dgl.rand_graph(9, 50).to("cuda")
    made = made_on(simulated, monkeypatch)
    copy.deepcopy(graph)
    assert made and not still_there(made)


def test_no_temporary_has_a_row_for_each_edge(simulated, monkeypatch):
    for module in ("graph.messages.builtin", "kernels.reference.messages"):
        monkeypatch.setattr(f"gnnguard.{module}._BLOCK_ELEMENTS", 4096)
    monkeypatch.setattr("gnnguard.kernels.reference.products._BLOCK_ELEMENTS", 4096)
    graph = dgl.rand_graph(50, 2000).to("cuda")
    x, w = torch.rand(50, 8, 8).cuda(), torch.rand(2000, 1, 8).cuda()
    made = made_on(simulated, monkeypatch)
    for reducer in ("sum", "max"):
        dgl.ops.gspmm(graph, "mul", reducer, x, w)
        dgl.ops.gspmm(graph, "copy_lhs", reducer, x, None)
    dgl.ops.u_dot_v(graph, x, x)
    assert max(each.untyped_storage().nbytes() for each in made) <= w.nbytes


MIXED = [
    lambda there, x: dgl.ops.copy_u_sum(there, x),
    lambda there, x: dgl.ops.copy_u_max(ring(), x.cuda()),
    lambda there, x: dgl.ops.u_add_v(there, x.cuda(), x),
    lambda there, x: dgl.ops.edge_softmax(there, torch.rand(8)),
    lambda there, x: dgl.ops.edge_softmax(ring(), torch.rand(8).cuda()),
    lambda there, x: dgl.ops.segment_reduce(torch.tensor([6]), x.cuda()),
    lambda there, x: dgl.graph((torch.arange(2).cuda(), torch.arange(2))),
    lambda there, x: dgl.batch([there, ring()]),
]


@pytest.mark.parametrize("call", MIXED)
def test_operands_on_two_devices_are_named(simulated, call):
    with pytest.raises(dgl.DGLError, match=r"on cpu .* on cuda:0|on cuda:0 .* on cpu"):
        call(ring().to("cuda"), torch.rand(6, 4))


def test_two_cards_are_two_devices(simulated):
    graph = ring().to("cuda:1")
    assert graph.device == graph.edges()[0].device == torch.device("cuda:1")
    with refused("cuda:1 .* cuda:0"):
        dgl.ops.copy_u_sum(graph, torch.rand(6, 1).to("cuda:0"))


@pytest.mark.parametrize(
    "call,words",
    [
        (lambda g: dgl.ops.copy_u_sum(g, torch.rand(5, 1).cuda()), r"\[5, 1\].* 6 source nodes"),
        (lambda g: dgl.ops.copy_e_sum(g, g.edges("eid")), "torch.int64"),
        (lambda g: g.in_degrees([6]), r"v\[0\] is 6"),
        (lambda g: dgl.backend.scatter_add(g.ndata["x"], g.nodes(), 5), r"idx\[5\] is 5"),
    ],
)
def test_what_would_be_read_out_of_bounds_is_refused(simulated, call, words):
    with refused(words):
        call(ring().to("cuda"))


def test_caches_and_several_gpus_are_left_out(simulated):
    require("dgl", "2.0")
    with refused("left out"):
        dgl.cuda.GPUCache(4, 4)
    with refused("NCCL.* left out"):
        dgl.partition.NDArrayPartition(8, 2).generate_permutation(torch.arange(4).cuda())


def test_uva_is_ordinary_copies_with_one_warning(simulated):
    graph = ring()
    graph.ndata["mask"] = torch.arange(6) > 2
    sampler = dgl.dataloading.NeighborSampler([-1], prefetch_node_feats=["x"])
    with warnings.catch_warnings(record=True) as seen, gnnguard.enable(strict=True):
        warnings.simplefilter("always")
        loader = dgl.dataloading.DataLoader(graph, torch.arange(6), sampler, "cuda", use_uva=True)
        batches = list(loader)
        ring().pin_memory_()
    assert [w.category for w in seen].count(gnnguard.GuardWarning) == 1
    for inputs, _, (block,) in batches:
        for key, values in graph.ndata.items():
            assert block.srcdata[key].is_cuda
            assert torch.equal(block.srcdata[key].cpu(), values[inputs.cpu()])
    negatives = dgl.dataloading.negative_sampler.GlobalUniform(1)(graph, torch.arange(2).cuda())
    assert (
        negatives[0].is_cuda
        and graph.is_pinned()
        and graph.device.type == "cpu"
        and len(batches) == 6
    )
    assert dgl.ops.copy_u_sum(graph, graph.ndata["x"]).is_cpu
    assert not graph.unpin_memory_().is_pinned() and not dgl.backend.is_pinned(graph.ndata["x"])


def test_record_stream_covers_all_that_is_kept(simulated, monkeypatch):
    graph, x = dgl.graph(([0, 1], [1, 1])).to("cuda"), torch.rand(2, 1).cuda()
    recorded, made = set(), made_on(simulated, monkeypatch)
    dgl.ops.copy_u_mean(dgl.reverse(graph), dgl.ops.copy_u_mean(graph, x))
    dgl.core.invoke_udf_reduce(graph, lambda nodes: {"y": nodes.mailbox["m"]}, {"m": x})
    del x
    kept = still_there(made)
    monkeypatch.setattr(
        torch.Tensor, "record_stream", lambda t, _: recorded.add(t.untyped_storage()._cdata)
    )
    graph.record_stream(None)
    assert recorded == kept != set()


def test_a_move_uploads_nothing_yet(simulated):
    """So nothing of ours is made on the stream of the loader's thread."""
    with simulated.counting() as seen:
        graph = ring().to("cuda", non_blocking=True)
    assert seen.uploaded_bytes == 0 and graph.in_degrees().tolist() == [2, 2, 1, 1, 1, 1]


def test_a_graph_outlives_disable_and_enable(simulated):
    graph = ring().to("cuda")
    assert bare(lambda: "__call__" not in vars(dgl._ffi.function.Function))
    assert graph.out_degrees().is_cuda


def in_a_process(code):
    return run_code(code, PYTHONPATH=search_path(ROOT / "tests")).stdout.split()


@pytest.mark.tooling
def test_a_cpu_program_meets_no_boundary_and_errors_of_dgls_types():
    if torch.version.cuda or torch.backends.mps.is_available():
        pytest.skip("needs a torch without an accelerator")
    code = """
        import gnnguard, dgl, torch
        graph = dgl.batch([dgl.graph(([0], [1]))] * 2).to("cpu")
        dgl.nn.GATConv(1, 1, 1)(graph.add_self_loop(), torch.ones(4, 1))
        for call in (lambda: graph.to("cuda:0"), graph.pin_memory_):
            try:
                call()
            except dgl.DGLError as error:
                print("is not enabled in torch: Torch not compiled" in str(error))
        print("__call__" in vars(dgl._ffi.function.Function))
    """
    assert in_a_process(code) == ["True", "False", "False"]


@pytest.mark.tooling
def test_a_cuda_build_keeps_its_own_way():
    """A CUDA build differs here in one function that its C library registers."""
    code = """
        import sys, gnnguard, fake_device
        from gnnguard.core import hooks, ledger

        def register(proceed, module):
            proceed()
            sys.modules["dgl._ffi.function"].register_func("device_api.cuda", lambda: None)

        hooks.intercept(ledger.Ledger(), "dgl.container", register)
        import dgl, torch
        with fake_device.simulate():
            print(dgl.utils.to_dgl_context("cuda").device_type)
            try:
                dgl.backend.to_dgl_nd(torch.ones(1).cuda())
            except RuntimeError as error:
                print("pointer" in str(error))
        print("__call__" in vars(dgl._ffi.function.Function))
    """
    assert in_a_process(code) == ["2", "True", "False"]
