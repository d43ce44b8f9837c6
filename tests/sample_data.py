"""Real graphs and scans where they are at hand, and generated twins that every clone has."""

import os
from pathlib import Path

import numpy
import pytest
from support import ROOT

FOLDER = Path(os.environ.get("GNNGUARD_TEST_DATA", ROOT.parent / "shared" / "data"))


def real(name):
    path = FOLDER / f"{name}.npz"
    if not path.exists():
        pytest.skip(f"no real data at {path}; set GNNGUARD_TEST_DATA")
    return dict(numpy.load(str(path)))


def generated(name):
    return TWINS[name](numpy.random.RandomState(0))


def _citations(rng, nodes, links):
    """An undirected graph with skewed degrees, most of whose edges stay within a small group."""
    sources = (rng.rand(links) ** 2 * nodes).astype(int)
    near = (sources + rng.randint(1, 8, links)) % nodes
    targets = numpy.where(rng.rand(links) < 0.95, near, rng.randint(nodes, size=links))
    edges = numpy.stack([sources, targets])[:, sources != targets]
    return numpy.unique(numpy.concatenate([edges, edges[::-1]], 1), axis=1)


def _cora(rng):
    return {
        "x": (rng.rand(2708, 1433) < 0.013).astype("uint8"),
        "y": rng.randint(7, size=2708),
        "edge_index": _citations(rng, 2708, 5400),
        "train_mask": numpy.arange(2708) < 140,
    }


def _codex(rng):
    """Types and relations of very different sizes."""
    sizes = {"person": 1400, "place": 300, "genre": 40, "party": 3}
    ends = rng.choice(list(sizes), (30, 2))
    counts = (rng.rand(30) ** 4 * 5000).astype(int) + 1
    edges = [
        [(rng.rand(count) ** 2 * sizes[end]).astype(int) for end in pair]
        for pair, count in zip(ends, counts)
    ]
    return {
        "node_types": numpy.array(list(sizes)),
        "num_nodes": numpy.array(list(sizes.values())),
        "edge_types": numpy.array([(s, f"r{i}", t) for i, (s, t) in enumerate(ends)]),
        "edge_ptr": numpy.concatenate([[0], counts.cumsum()]),
        "edge_index": numpy.concatenate(edges, 1),
    }


def _scan(rng, count, extent):
    """A floor, a wall and a pole, denser near the scanner and rounded as a sensor rounds."""
    pos = rng.rand(count, 3) ** 2 * extent
    pos[0::3, 2], pos[1::3, 1], pos[2::3, :2] = 0, extent[1], 1
    return {"pos": (pos + rng.randn(count, 3) * 0.02).round(3).astype("float32")}


TWINS = {
    "cora": _cora,
    "pubmed": lambda rng: {"edge_index": _citations(rng, 19717, 45000)},
    "codex_s": _codex,
    "pcl_street": lambda rng: _scan(rng, 9311, [40, 15, 6]),
    "pcl_lamppost": lambda rng: _scan(rng, 1771, [2, 2, 6]),
}
