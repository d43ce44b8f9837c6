"""Train a small DGL model on a device and compare it with the CPU, in a subprocess."""

from __future__ import annotations

import importlib
import subprocess
import sys
from typing import Any, Mapping

import gnnguard

from ..core.hooks import is_installed
from .outcomes import PIP, RIGHT, SECONDS_PER_RUN, described, ending

CPU_WHEEL = f"{PIP} install --force-reinstall --no-deps dgl==2.1.0"
_MARKER = "gnnguard-dgl: "
_PATCH = "dgl.any_device"
_STEPS = 5
_TOLERANCE = 1e-2  # a card may multiply matrices with ten bits


def examine(device: str, environment: Mapping[str, str]) -> dict[str, Any] | None:
    """The outcome, and whether DGL's own CUDA kernels ran. None without a DGL to try."""
    if not is_installed("dgl") or " " in device:  # a crash leaves the next device unnamed
        return None
    command = [sys.executable, "-W", "ignore", "-m", __name__, device]
    try:
        done = subprocess.run(
            command, capture_output=True, env=environment, timeout=SECONDS_PER_RUN
        )
        printed, failure = done.stdout, f"crashes: {ending(done.returncode)}"
    except subprocess.TimeoutExpired as error:
        printed, failure = error.stdout or b"", "hangs"
    lines = printed.decode(errors="replace").splitlines()
    said = [line[len(_MARKER) :] for line in lines if line.startswith(_MARKER)]
    if not said:
        return None
    return {"cuda_build": said[0] == "True", "outcome": said[1] if said[1:] else failure}


def summary(found: dict[str, Any]) -> str:
    return f"{finding(found)} {remedy(found)}".rstrip()


def remedy(found: dict[str, Any]) -> str:
    return CPU_WHEEL if found["outcome"] != RIGHT and found["cuda_build"] else ""


def finding(found: dict[str, Any]) -> str:
    if found["outcome"] == RIGHT:
        return "a small DGL model trains as on the CPU"
    if not found["cuda_build"]:
        return f"a small DGL model fails: {found['outcome']}"
    return (
        f"this CUDA build of DGL fails on the card: {found['outcome']}. With gnnguard, DGL's CPU "
        "wheel trains on any GPU:"
    )


def _trained(device: str) -> list[Any]:
    """The losses and the last gradients."""
    import dgl
    import torch

    torch.manual_seed(0)
    graphs = [dgl.graph(tuple(torch.randint(n, (2, 4 * n))), num_nodes=n) for n in (9, 30, 17)]
    graph = dgl.batch([each.add_self_loop().to(device) for each in graphs])
    x, labels = torch.randn(graph.num_nodes(), 8).to(device), torch.arange(3).to(device)
    convolutions = [dgl.nn.GraphConv(8, 8), dgl.nn.GATConv(8, 4, 2), dgl.nn.SAGEConv(8, 3, "pool")]
    layers = torch.nn.ModuleList(convolutions).to(device)
    optimizer = torch.optim.SGD(layers.parameters(), 0.05)
    losses: list[Any] = []
    for _ in range(_STEPS):
        hidden = x
        for layer in layers:
            hidden = layer(graph, hidden).flatten(1).tanh()
        graph.ndata["scores"] = hidden
        losses.append(torch.nn.functional.cross_entropy(dgl.mean_nodes(graph, "scores"), labels))
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    gradients: list[Any] = [parameter.grad for parameter in layers.parameters()]
    return [each.detach().cpu() for each in losses + gradients]


def _report(device: str) -> None:
    importlib.import_module("dgl.nn")
    if not any(row.id == _PATCH and row.state == "applied" for row in gnnguard.status()):
        return
    import torch

    from ..patches.dgl.devices.contexts import has_native_cuda

    print(f"\n{_MARKER}{has_native_cuda(torch.device(device))}", flush=True)
    try:
        pairs = zip(_trained(device), _trained("cpu"))
        gap = torch.cat([(found - right).abs().flatten() for found, right in pairs]).max()
        outcome = RIGHT if gap <= _TOLERANCE else f"it differs from the CPU by {gap:.3g}"
    except Exception as error:
        outcome = described(error)
    print(f"\n{_MARKER}{outcome}", flush=True)


if __name__ == "__main__":
    _report(sys.argv[1])
