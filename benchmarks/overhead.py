"""What the guards add to healthy training. Stack: any with PyG."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy
import torch
from timing import main
from torch_geometric import nn

import gnnguard

DATA = Path(
    os.environ.get("GNNGUARD_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data")
)


def overhead(title, step, seconds=30):
    """The median ratio of neighbouring guarded and bare calls, which cancels drift."""

    def timed(guarded):
        gnnguard.enable() if guarded else gnnguard.disable()
        step()  # the interpreter specialises the swapped code anew
        start = time.perf_counter()
        step()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return time.perf_counter() - start

    runs, deadline = [], time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        order = (True, False) if len(runs) % 2 else (False, True)
        runs.append({guarded: timed(guarded) for guarded in order})
    ratio = statistics.median(run[True] / run[False] for run in runs)
    bare = statistics.median(run[False] for run in runs)
    print(f"{title}: bare {bare * 1e3:.1f} ms, guarded {ratio - 1:+.1%} ({len(runs)} pairs)")


def train_on_cora(title, model, device):
    cora = numpy.load(DATA / "cora.npz")
    x, y, edges = (torch.from_numpy(cora[key]).to(device) for key in ("x", "y", "edge_index"))
    x, y, edges = x.float(), y.long(), edges.long()
    optimizer = torch.optim.Adam(model.to(device).parameters(), 0.01)

    def step():
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x, edges), y).backward()
        optimizer.step()

    overhead(title, step)


def gcn(device):
    train_on_cora("GCN step on Cora", nn.GCN(1433, 16, 2, 7), device)


def edge_conv(device):
    conv = nn.EdgeConv(torch.nn.Linear(32, 7))
    model = nn.Sequential("x, e", [(torch.nn.Linear(1433, 16), "x -> x"), (conv, "x, e -> x")])
    train_on_cora("EdgeConv step on Cora", model, device)


def start_up(device):
    def seconds(setup, statement, **env):
        code = f"import time; {setup}; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        return float(
            subprocess.check_output([sys.executable, "-c", code], env={**os.environ, **env})
        )

    imports = [seconds("pass", "import gnnguard") for _ in range(9)]
    print(f"import gnnguard: {statistics.median(imports) * 1e3:.0f} ms")
    setup = (
        "import torch; from gnnguard import ops; x = torch.rand(99, 3); big = torch.rand(99999, 3)"
    )
    for statement in ("ops.nearest(x, x)", "ops.nearest(big, big)"):
        with tempfile.TemporaryDirectory() as cache:
            first, later = (seconds(setup, statement, NUMBA_CACHE_DIR=cache) for _ in range(2))
        print(f"{statement}: first ever {first:.1f} s, first in a later process {later:.1f} s")


if __name__ == "__main__":
    main([gcn, edge_conv, start_up])
