"""Save graphs, batches and processed datasets with the installed release, and what they hold.

    python tools/old_releases/record_graphs.py torch_geometric|dgl FOLDER

Run it on the old release, without gnnguard.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import lzma
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy
import torch


def pyg_samples() -> list[Any]:
    from torch_geometric.data import Data

    samples = []
    for nodes in (2, 4, 3):
        ids = torch.arange(nodes)
        edges = torch.stack([ids[1:], ids[:-1]])
        data = Data(x=ids.float()[:, None] + nodes, edge_index=edges, y=torch.tensor([nodes]))
        data.rank = nodes * 2
        data.num_nodes = nodes
        samples.append(data)
    return samples


def pyg_objects() -> dict[str, Any]:
    from torch_geometric import data as containers

    samples = pyg_samples()
    found = {"data": samples[1], "batch": containers.Batch.from_data_list(samples)}
    found["arrays"] = containers.Data(
        x=torch.ones(2, 1), ids=numpy.arange(3), mass=numpy.float32(1.5), names=numpy.array(["C"])
    )
    found["isolated"] = containers.Data(edge_index=torch.tensor([[0], [1]]))
    found["isolated"].num_nodes = 5
    if hasattr(containers, "TemporalData"):
        ids = torch.arange(3)
        found["temporal"] = containers.TemporalData(src=ids, dst=ids + 1, t=ids * 2)
    if hasattr(containers, "HeteroData"):
        typed = found["typed"] = containers.HeteroData()
        typed["a"].x, typed["a", "r", "a"].edge_index = samples[1].x, samples[1].edge_index
        found["typed batch"] = containers.Batch.from_data_list([typed, typed])
    return found


def pyg_datasets() -> dict[str, dict[str, bytes]]:
    """The files of each dataset's folder."""
    from torch_geometric.data import InMemoryDataset
    from torch_geometric.datasets import TUDataset
    from torch_geometric.transforms import Constant

    class Own(InMemoryDataset):
        raw_file_names, processed_file_names = [], ["data.pt"]

        def download(self) -> None:
            pass

        def process(self) -> None:
            torch.save(self.collate(self.transform), self.processed_paths[0])

    def own(samples: list[Any]) -> Any:
        return lambda root: Own(str(root), samples, Constant())

    def dortmund(root: Path) -> None:
        texts = {"A": "1, 2\n2, 1\n3, 5\n5, 3\n", "graph_indicator": "1\n1\n2\n2\n2\n"}
        texts.update(graph_labels="1\n2\n", node_labels="0\n1\n2\n1\n0\n")
        texts.update(node_attributes="0.5, 2\n" * 5, edge_labels="0\n0\n1\n1\n")
        for raw in (root / "raw", root / "T" / "raw"):  # 1.3 has no folder for the name
            raw.mkdir(parents=True)
            for name, text in texts.items():
                (raw / f"T_{name}.txt").write_text(text)
        TUDataset(str(root), "T")

    named = pyg_samples()
    for number, data in enumerate(named):
        data.name, data.ids = f"graph {number}", numpy.arange(number + 2)
    makers = {"three": own(pyg_samples()), "one": own(pyg_samples()[1:2]), "named": own(named)}
    makers.update({"one named": own(named[1:2]), "TUDataset": dortmund})
    found = {}
    for name, make in makers.items():
        # 1.3 collates only tensors and numbers.
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(ValueError):
            make(Path(folder))
            files = [path for path in Path(folder).rglob("*") if path.is_file()]
            found[name] = {str(path.relative_to(folder)): path.read_bytes() for path in files}
    return found


def dgl_objects() -> dict[str, Any]:
    import dgl

    old = dgl.__version__.startswith("0.4")
    ends = torch.tensor([2, 0, 1, 0]), torch.tensor([0, 2, 2, 1])
    plain = dgl.DGLGraph()
    plain.add_nodes(4)
    plain.add_edges(*ends)
    plain.ndata["h"], plain.edata["w"] = torch.arange(8.0).view(4, 2), torch.arange(4.0)
    typed = dgl.heterograph({("a", "r", "b"): ends, ("b", "s", "a"): (ends[1][:2], ends[0][:2])})
    typed.nodes["b"].data["h"], typed.edges["r"].data["w"] = torch.arange(3.0), torch.arange(4.0)
    part = plain.subgraph([2, 0])
    if old:
        part.copy_from_parent()
    found = {"graph": plain, "batch": dgl.batch([plain, plain]), "subgraph": part, "typed": typed}
    found["typed batch"] = (dgl.batch_hetero if old else dgl.batch)([typed, typed])
    found["one type"] = dgl.graph(ends)
    found["block"] = dgl.to_block(dgl.graph(ends), torch.tensor([2, 0, 1]))
    return found


def saved(value: Any) -> dict[str, bytes]:
    file = io.BytesIO()
    torch.save(value, file)
    return {"torch": file.getvalue(), "pickle": pickle.dumps(value)}


def main(library: str, folder: str) -> None:
    objects = dgl_objects() if library == "dgl" else pyg_objects()
    content: dict[str, Any] = {"objects": {name: saved(value) for name, value in objects.items()}}
    if library != "dgl":
        content["datasets"] = pyg_datasets()
    version = importlib.import_module(library).__version__.partition("post")[0].rstrip(".")
    path = Path(folder, f"graphs-{library}-{version}.xz")
    path.write_bytes(lzma.compress(pickle.dumps(content, 4)))


if __name__ == "__main__":
    main(*sys.argv[1:])
