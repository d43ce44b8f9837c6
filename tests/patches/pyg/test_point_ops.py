"""Input on which pyg-lib 0.8 crashes or fails. With pyg-lib these try the guards, else our ops."""

import _thread
import threading

import pytest
from support import bare, refused, require, write

torch = require("torch", "2.2")
nn = require("torch_geometric.nn", "2.8")
flags = require("torch_geometric.typing")

X, BATCH = torch.tensor([[0.0], [1.0], [5.0], [7.0]]), torch.tensor([0, 0, 1, 2])


def test_the_last_graphs_have_no_queries():
    assert nn.knn(X, X[:1], 1, BATCH, BATCH[:1]).tolist() == [[0], [0]]
    assert nn.radius(X, X[:1], 0.5, BATCH, BATCH[:1]).tolist() == [[0], [0]]
    for layer in (nn.DynamicEdgeConv(torch.nn.Linear(2, 3), 1), nn.GravNetConv(1, 3, 2, 2, 1)):
        found = layer((X, X[:2]), (BATCH, BATCH[:2]))
        assert torch.allclose(found, layer((X[:2], X[:2])))


def test_points_of_one_dimension_and_a_single_batch_vector():
    assert nn.knn(X[:, 0], X[3:, 0], 2).tolist() == [[0, 0], [3, 2]]
    assert nn.radius_graph(X[:, 0], 1.5).tolist() == [[1, 0], [0, 1]]
    assert nn.fps(X[:, 0], random_start=False).tolist() == [0, 3]
    assert nn.knn(X, X[1:2], 1, batch_x=BATCH).tolist() == [[0], [1]]


def test_clusterings_check_their_input():
    assert nn.voxel_grid(X, 2.0).tolist() == [0, 0, 2, 3]
    assert nn.graclus(torch.tensor([[0, 1], [1, 0]]), torch.ones(2), 3).tolist() == [0, 0, 2]
    with refused("size must be positive"):
        nn.voxel_grid(X, 0.0)
    with refused("is 2000000000"):
        nn.graclus(torch.tensor([[0], [2_000_000_000]]), num_nodes=2)


def _finds_pyg_lib(tmp_path, use, importer="run()"):
    script = write(
        tmp_path / "script.py",
        f"""
        import sys
        from torch_geometric.typing import WITH_KNN, WITH_PYG_LIB
        {use}
    """,
    )
    outer, scope, done = write(tmp_path / "importer.py", importer), {}, threading.Event()

    def execute(path, names):
        exec(compile(path.read_text(), str(path), "exec"), names)

    def main():
        try:
            execute(outer, {"run": lambda: execute(script, scope)})
        finally:
            done.set()

    _thread.start_new_thread(main, ())  # pytest and threading both catch SystemExit
    done.wait()
    return scope["WITH_PYG_LIB"]


without_pyg_lib = pytest.mark.skipif(flags.WITH_PYG_LIB, reason="pyg-lib is installed")


@without_pyg_lib
@pytest.mark.parametrize(
    "use",
    [
        "if not WITH_PYG_LIB: quit('needs pyg-lib')",
        "if not WITH_PYG_LIB or not WITH_KNN: sys.exit('needs pyg-lib')",
        "from sys import exit as stop\n        if not WITH_PYG_LIB: stop('needs pyg-lib')",
    ],
)
def test_a_script_that_would_quit_for_want_of_pyg_lib_runs(tmp_path, use):
    assert not bare(lambda: _finds_pyg_lib(tmp_path, use))
    assert _finds_pyg_lib(tmp_path, use)
    assert not flags.WITH_PYG_LIB


@without_pyg_lib
@pytest.mark.parametrize(
    "use",
    [
        "pass",
        "if WITH_PYG_LIB: import pyg_lib",
        "if not WITH_PYG_LIB: print('slower without pyg-lib')",
        "if not WITH_PYG_LIB: sys.exit(0)",
        "class Stage: exit = print\n        if not WITH_PYG_LIB: Stage.exit('the fast stage')",
        "def quit(why): pass\n        if not WITH_PYG_LIB: quit('the fast stage')",
        "exit = print\n        if not WITH_PYG_LIB: exit('the fast stage')",
        "if not WITH_PYG_LIB: print('the slow way'); sys.exit('done')",
        "if not WITH_PYG_LIB and len(sys.argv) > 99: quit('needs pyg-lib')",
        "if not WITH_PYG_LIB: quit('needs pyg-lib')\n        fast = WITH_PYG_LIB",
        "def fast():\n            if not WITH_PYG_LIB: quit('needs pyg-lib')",
    ],
)
def test_any_other_use_of_the_flag_learns_that_pyg_lib_is_missing(tmp_path, use):
    assert not _finds_pyg_lib(tmp_path, use)


@without_pyg_lib
@pytest.mark.parametrize("caught", ["SystemExit", "BaseException", "Exception"])
def test_an_importer_that_catches_the_exit_gets_it(tmp_path, caught):
    importer = f"try:\n    run()\nexcept {caught}:\n    pass"
    found = _finds_pyg_lib(tmp_path, "if not WITH_PYG_LIB: quit('needs pyg-lib')", importer)
    assert found == (caught == "Exception")


def test_a_program_may_delete_the_flag(monkeypatch):
    monkeypatch.delattr(flags, "WITH_PYG_LIB")
    assert not hasattr(flags, "WITH_PYG_LIB")
