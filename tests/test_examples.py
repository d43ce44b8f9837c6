import pytest
from support import ROOT, python, require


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
