"""Importing DGL 2 on a torch and a torchdata that it was not built for."""

import threading
import time
from pathlib import Path

import pytest
from support import require, run_code

require("dgl", "2.0")
from gnnguard.standins.torchdata.datapipes.iter import IterableWrapper, Prefetcher  # noqa: E402

USE_IT = """
        import dgl, dgl.graphbolt as gb, torch
        graph = dgl.graph(([1, 2], [0, 1]))
        items = gb.ItemSampler(gb.ItemSet(torch.arange(3), names="seeds"), 2).copy_to("cpu")
        print(len(list(gb.DataLoader(items))), graph.adj().nnz, dgl.batch([graph] * 2).num_edges())
        print(dgl.data.utils.split_dataset.__name__, dgl.core.is_builtin(None), dgl.distributed.__name__)
        print(sum(row.state == "failed" for row in gnnguard.status()))
"""
WORKS = ["2", "2", "4", "split_dataset", "False", "dgl.distributed", "0"]


def test_trying_again_after_a_failed_import():
    first_try = """
        import sys
        sys.modules["torchdata"] = None
        try:
            import dgl.graphbolt
        except ImportError:
            print("failed")
        import gnnguard
    """
    assert run_code(first_try + USE_IT).stdout.split() == ["failed", *WORKS]


def test_other_libraries_do_not_see_the_stand_ins():
    code = """
        import gnnguard, importlib.util, sys

        class NoTorchdata:
            def __getattr__(self, name):
                return getattr(path_finder, name)

            def find_spec(self, name, *rest):
                return None if name == "torchdata" else path_finder.find_spec(name, *rest)

        path_finder = importlib.machinery.PathFinder
        sys.meta_path[sys.meta_path.index(path_finder)] = NoTorchdata()
    """
    afterwards = """
        print(eval("find_spec('torchdata')", vars(importlib.util)), "torchdata" in sys.modules)
        from torchdata.datapipes.iter import Mapper  # this program uses GraphBolt, so it may
    """
    assert run_code(code + USE_IT + afterwards).stdout.split() == [*WORKS, "None", "False"]


def test_a_native_library_that_loads_is_preferred():
    torch, gb = require("torch"), require("dgl.graphbolt")
    release = torch.__version__.partition("+")[0].partition(".post")[0]
    built = list(Path(gb.__file__).parent.glob(f"*_{release}.so"))
    graph = gb.fused_csc_sampling_graph(torch.tensor([0, 1]), torch.tensor([0]))
    assert isinstance(graph._c_csc_graph, torch.ScriptObject) == bool(built)


def test_the_prefetcher_reads_ahead_by_its_buffer_and_stops():
    read = []
    items = iter(Prefetcher(IterableWrapper(range(9)).map(read.append), 2))
    next(items)
    deadline = time.monotonic() + 30
    while len(read) < 3 and time.monotonic() < deadline:
        time.sleep(0.01)
    items.close()
    assert read == [0, 1, 2]
    assert "gnnguard-prefetch" not in [thread.name for thread in threading.enumerate()]


def test_the_prefetcher_passes_errors_on_in_order():
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(Prefetcher(IterableWrapper([1, 2, 0]).map((2.0).__truediv__), 5))
    assert seen == [2.0, 1.0]


@pytest.mark.parametrize("has_cuda", [False, True])
def test_a_cuda_build_that_only_gnnguard_lets_import_is_pointed_out(has_cuda):
    """A CUDA build differs here in one function that its C library registers."""
    code = f"""
        import sys
        from gnnguard.core import hooks, ledger

        def register(proceed, module):
            proceed()
            if {has_cuda}:
                sys.modules["dgl._ffi.function"].register_func("device_api.cuda", lambda: None)

        hooks.intercept(ledger.Ledger(), "dgl.container", register)
        import dgl.graphbolt as gb, torch
        graph = gb.fused_csc_sampling_graph(torch.tensor([0, 1]), torch.tensor([0]))
        native = isinstance(graph._c_csc_graph, torch.ScriptObject)
        print(native or sys.modules["dgl._ffi.base"].tensor_adapter_loaded)
    """
    result = run_code(code)
    fits = result.stdout.split()[-1] == "True"
    assert result.stderr.count("has no tensor adapter for torch") == (has_cuda and not fits)


def test_the_stand_in_takes_over_from_a_library_that_does_not_load():
    another_torch = """
        import gnnguard, torch

        def load_library(self, path):
            raise OSError("undefined symbol")

        type(torch.classes).load_library = load_library
        registers = dict(vars(torch.library))
    """
    sample = """
        graph = gb.from_dglgraph(graph, is_homogeneous=True)
        name = "seed_nodes" if dgl.__version__ < "2.2" else "seeds"
        pipe = gb.ItemSampler(gb.ItemSet(torch.tensor([0]), names=name), 1)
        (batch,) = gb.DataLoader(pipe.sample_neighbor(graph, [2, 2]))
        print(*batch.input_nodes.tolist(), batch.blocks[0].num_edges())
        print(type(graph._c_csc_graph).__name__, registers.items() <= vars(torch.library).items())
    """
    printed = run_code(another_torch + USE_IT + sample).stdout.split()
    assert printed == [*WORKS, "0", "1", "2", "2", "Graph", "True"]
