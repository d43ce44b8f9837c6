"""What can be counted without a GPU: syncs and launches on the simulated one, and registers."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))
os.environ["TRITON_INTERPRET"] = "1"

import fake_device  # noqa: E402
import torch  # noqa: E402
from card import LAYERS  # noqa: E402
from timing import main  # noqa: E402

import gnnguard  # noqa: E402
from gnnguard import ops  # noqa: E402
from gnnguard.standins.graphbolt import sampling  # noqa: E402

warnings.simplefilter("ignore")  # the interpreter's NumPy


def hop(seeds, weights=None):
    fields = sampling.Fields(torch.arange(3, device=seeds.device) * 12, seeds)
    return sampling.sample(fields, seeds, [2], False, weights, False)


# The ids are new in each call, so no check is remembered.
OPS = {
    "knn_graph, k = 3": lambda x, ids: ops.knn_graph(x, 3, ids),
    "radius_graph": lambda x, ids: ops.radius_graph(x, 0.5, ids),
    "nearest": lambda x, ids: ops.nearest(x, x, ids, ids),
    "fps, ratio 0.5": lambda x, ids: ops.fps(x, ids, 0.5),
    "scatter_max": lambda x, ids: ops.scatter_max(x, ids, 0),
    "segment_sum_csr": lambda x, ids: ops.segment_sum_csr(x, ids),
    "random_walk, 20 steps": lambda x, ids: ops.random_walk(ids, ids, ids, 20, num_nodes=2),
    "random_walk, biased": lambda x, ids: ops.random_walk(ids, ids, ids, 20, 2.0, num_nodes=2),
    "a GraphBolt hop": lambda x, ids: hop(ids),
    "a weighted hop": lambda x, ids: hop(ids, x[:, 0]),
}


def counted(card, call, fresh=tuple):
    call(*fresh())
    arguments = fresh()
    with card.counting() as seen:
        call(*arguments)
    return f"{seen.syncs} syncs, {seen.launches} launches"


def operations(_):
    for name, call in OPS.items():
        found = []
        for has_triton in (True, False):
            with fake_device.simulate() as card:
                card.triton = has_triton
                x, ids = torch.rand(24, 3).cuda(), (torch.arange(24) // 14).cuda()
                found.append(counted(card, call, lambda x=x, ids=ids: (x, ids.clone())))
        print(f"{name}: {found[0]}; without Triton {found[1]}")


def steps(_):
    for name, make in LAYERS.items():
        found = []
        for switch in (gnnguard.disable, gnnguard.enable):
            switch()
            with fake_device.simulate() as card:
                layers = [make().cuda() for _ in range(3)]
                x, edges = torch.rand(9, 64).cuda(), torch.randint(9, (2, 30)).cuda()

                def step(rows=x, edges=edges, layers=layers):
                    for layer in layers:
                        rows = layer(rows, edges)
                    rows.sum().backward()

                found.append(counted(card, step))
        print(f"3 layers of {name}: bare {found[0]}; guarded {found[1]}")


def dgl_steps(_):
    gnnguard.enable()
    import dgl

    layers = {
        "GraphConv": lambda: dgl.nn.GraphConv(8, 8, allow_zero_in_degree=True),
        "SAGEConv": lambda: dgl.nn.SAGEConv(8, 8, "mean"),
        "GATConv": lambda: dgl.nn.GATConv(8, 4, 2, allow_zero_in_degree=True),
    }
    for name, make in layers.items():
        found = []
        for has_triton in (True, False):
            with fake_device.simulate() as card:
                card.triton = has_triton
                stack = [make().cuda() for _ in range(3)]
                graph, x = dgl.rand_graph(9, 30).to("cuda"), torch.rand(9, 8).cuda()

                def step(rows=x, graph=graph, stack=stack):
                    for layer in stack:
                        rows = layer(graph, rows).flatten(1)
                    rows.sum().backward()

                found.append(counted(card, step))
        print(f"3 layers of DGL's {name}: {found[0]}; without Triton {found[1]}")


def registers(_):
    command = [sys.executable, TESTS / "kernels" / "compile_kernels.py", "89"]
    compiling = {**os.environ, "TRITON_INTERPRET": "0"}
    for row in json.loads(subprocess.check_output(command, env=compiling)):
        print("{call}, {kernel}: {registers} registers, {spilled} bytes spilled".format(**row))


if __name__ == "__main__":
    main([operations, steps, dgl_steps, registers])
