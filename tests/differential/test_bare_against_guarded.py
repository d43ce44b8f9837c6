"""Generated calls of every patched entry point give upstream's outcome, bit for bit.

A program that meets input of a kind in the matrix's `differs` says so with `draw.declare`.
GNNGUARD_TEST_SEEDS sets how many seeds each program gets.
"""

import contextlib
import ctypes
import gc
import importlib
import os
import random
import re
import sys
import warnings
from collections.abc import Mapping
from types import FunctionType

import numpy
import pytest
from support import bare, older, require

import gnnguard
from gnnguard.core.hooks import is_installed, is_stand_in
from gnnguard.core.ledger import is_wrapped, wrappers_of
from gnnguard.core.patch import resolve, upstream_function

torch = require("torch", "1.8")
import programs_dgl  # noqa: E402, F401
import programs_extensions  # noqa: E402, F401
import programs_old_dgl  # noqa: E402, F401
import programs_old_files  # noqa: E402, F401
import programs_old_pyg  # noqa: E402, F401
import programs_pyg_data  # noqa: E402, F401
import programs_pyg_graphs  # noqa: E402, F401
import programs_pyg_models  # noqa: E402, F401
import programs_pyg_nn  # noqa: E402, F401
from draws import PROGRAMS, Declared, Draw  # noqa: E402

SEEDS = range(int(os.environ.get("GNNGUARD_TEST_SEEDS", 24)))
# A torch without MKL, and what PyG 2.3 expects of an older torch and NumPy.
LACKING = re.compile("MKL|_symbolic_trace|only 0-dimensional arrays")


@pytest.fixture(autouse=True)
def one_thread():
    """With more, some of upstream's kernels do not repeat their own results."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def plain(value, tensors):
    """Nested Python values that are equal only if `value` is, to the last bit."""
    if isinstance(value, torch.Tensor):
        tensors.append(value)
        dense = value.detach() if value.layout == torch.strided else value.detach().to_dense()
        return str(value.dtype), tuple(value.shape), value.requires_grad, repr(dense.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(value[key], tensors) for key in sorted(value, key=str)}
    if isinstance(value, (list, tuple)):
        return [plain(item, tensors) for item in value]
    return repr(value.tolist() if isinstance(value, numpy.ndarray) else value)


def outcome(library, program, seed):
    """All that the program can observe; its error if it raises; None for a declared kind."""
    for seeding in (torch.manual_seed, random.seed, numpy.random.seed, ctypes.CDLL(None).srand):
        seeding(seed)
    draw, outputs = Draw(seed), []
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            results = plain(program(draw), outputs)
            losses = [
                (out * torch.arange(1, out.numel() + 1).view(out.shape)).sum()
                for out in outputs
                if out.requires_grad and out.layout == torch.strided
            ]
            if losses and draw.compares_gradients(library):
                sum(losses).backward()
        except Declared:
            return None
        except Exception as error:
            return error
    leaves = [*draw.inputs, *(p for module in draw.modules for p in module.parameters())]
    return {
        "results": results,
        "gradients": plain([leaf.grad for leaf in leaves], []),
        "inputs": plain(draw.inputs, []),
        "resizable": list(map(is_resizable, draw.inputs)),
        "buffers": plain([list(module.buffers()) for module in draw.modules], []),
        "streams": (torch.rand(1).item(), random.random(), numpy.random.rand()),
        "warnings": [str(w.message) for w in warned if w.category is gnnguard.GuardWarning],
    }


def is_resizable(tensor):
    with contextlib.suppress(RuntimeError):
        return tensor.detach().data.resize_(10_000) is not None
    return False


def require_for_programs(library, at_least):
    if library == "torch_sparse" and not is_installed(library):
        pytest.skip("importing the stand-in would change PyG for the other programs")
    require(library, at_least)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_outcome_is_upstreams(name):
    library, at_least, program = PROGRAMS[name]
    require_for_programs(library, at_least)
    if is_stand_in(library):
        pytest.skip(f"needs the real {library}")
    expected = bare(lambda: [outcome(library, program, seed) for seed in SEEDS])
    for seed, theirs in zip(SEEDS, expected):
        ours = None if theirs is None else outcome(library, program, seed)
        if isinstance(theirs, Exception):  # it may be mended, or else stays catchable
            if isinstance(ours, gnnguard.GuardError) and type(theirs) in (
                RuntimeError,
                IndexError,
                ValueError,
                KeyError,
            ):
                assert isinstance(ours, type(theirs)), f"seed {seed}: {theirs!r} became {ours!r}"
            continue
        if isinstance(ours, Exception):
            raise AssertionError(f"seed {seed} works on bare upstream") from ours
        for aspect in theirs or ():
            if aspect == "resizable":
                assert all(a >= b for a, b in zip(ours[aspect], theirs[aspect])), f"seed {seed}"
            else:
                assert ours[aspect] == theirs[aspect], f"seed {seed}: {aspect}"
    if not any(isinstance(theirs, dict) for theirs in expected):
        errors = [theirs for theirs in expected if theirs is not None]
        lacking = [
            error
            for error in errors
            if isinstance(error, ImportError) or LACKING.search(str(error))
        ]
        assert lacking or not errors, f"the program never works: {errors[0]!r}"
        pytest.skip(f"bare upstream cannot: {lacking[0]}" if lacking else "all input is declared")


def test_the_programs_reach_every_patched_entry_point():
    require("torch", "2.1")  # older libraries lack what many of the programs call
    usable = []
    for library, at_least, program in PROGRAMS.values():
        with contextlib.suppress(pytest.skip.Exception):
            require_for_programs(library, at_least)
            usable.append((library, program))
    reached = set()
    sys.setprofile(lambda frame, event, _: event == "call" and reached.add(frame.f_code))
    try:
        for library, program in usable:
            for seed in range(8):
                outcome(library, program, seed)
    finally:
        sys.setprofile(None)
    functions = {
        target: upstream_function(resolve(target))
        for row in gnnguard.status()
        if row.state == "applied"
        for target in importlib.import_module(f"gnnguard.patches.{row.id}").PATCH.targets
    }
    missed = {
        target for target, f in functions.items() if is_wrapped(f) and f.__code__ not in reached
    }
    if is_installed("dgl") and older("dgl", "2.0"):  # `dgl.heterographs` goes around these there
        missed = {target for target in missed if not target.endswith(TYPED_KERNELS)}
    assert functions and missed <= NOT_CALLED
    # Some patches find their functions themselves, and name no targets.
    gc.collect()  # or what earlier tests have left would count
    unnamed = {
        wrapper
        for found in gc.get_objects()
        if type(found) is FunctionType and found not in functions.values()
        for wrapper in wrappers_of(found)
        if type(wrapper) is FunctionType and ".devices." not in wrapper.__module__
    }
    assert unnamed and not {each for each in unnamed if each.__code__ not in reached}


TYPED_KERNELS = (":gspmm_hetero", ":gsddmm_hetero", ":_update_grad_minmax_hetero")
NOT_CALLED = {
    "torch_geometric.utils:get_ppr",  # upstream compiles it anew in each process
    "torch_geometric.data.data:BaseData.cuda",  # needs a GPU
    *([] if is_installed("dgl") else ["torch_geometric.utils:from_dgl"]),
    "dgl.graphbolt.internal:read_edges",  # reads a dataset's files
    # On the CPU these have no result.
    "dgl.cuda:GPUCache.__init__",
    *(f"dgl.heterograph_index:HeteroGraphIndex.pin_memory{end}" for end in ("", "_")),
    *(f"dgl.partition:NDArrayPartition.map_to_{side}" for side in ("local", "global")),
    "dgl.partition:NDArrayPartition.generate_permutation",
    *(f"dgl.utils:{verb}_pinned_tensor_rows" for verb in ("gather", "scatter")),
    "dgl.utils:pin_memory_inplace",
}
