import pytest
from support import ROOT, python, require, run_code, search_path


@pytest.mark.tooling
@pytest.mark.parametrize(
    "name,library,version",
    [
        ("dgcnn", "torch_geometric", "2.3.1"),
        ("graphsage", "torch_geometric", "2.3.1"),
        ("sparse_gcn", "torch_geometric", "2.3.1"),
        ("graphbolt_hetero", "dgl", "2.1"),
    ],
)
def test_it_learns(name, library, version):
    require(library, version)
    assert float(python(ROOT / "examples" / f"{name}.py").stdout.split()[-1]) > 0.85


@pytest.mark.tooling
@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_dgl_learns_on_a_simulated_device(kind):
    require("dgl", "2.1")
    require("torch", "2.7")
    code = f"""
        import runpy, sys, gnnguard, dgl.graphbolt, fake_device
        sys.argv = ["example", "--device", "{kind}"]
        with fake_device.simulate("{kind}") as card, card.counting() as seen:
            card.triton = False
            runpy.run_path("examples/graphbolt_hetero.py", run_name="__main__")
        assert seen.launches > 1000 and gnnguard.core.site.counts["dgl.any_device"]
    """
    printed = run_code(code, cwd=ROOT, PYTHONPATH=search_path(ROOT / "tests")).stdout
    assert float(printed.split()[-1]) > 0.85
