"""Patches and settings in DataLoader workers and torchrun ranks."""

import socket
import sys

import pytest
from support import python, require, write

require("torch", "1.8")
require("torch_geometric")

LOADER = """
    import torch
    from torch_geometric.nn import EdgeConv, nearest

    class Samples(torch.utils.data.Dataset):
        def __len__(self):
            return 2

        def __getitem__(self, i):
            if i == 0:
                return int(nearest(torch.ones(9000, 2), torch.eye(2)).sum())
            return EdgeConv(torch.nn.Linear(2, 1))(torch.ones(1, 1), torch.tensor([[], []]))

    if __name__ == "__main__":
        import gnnguard

        Samples()[0]  # starts the kernels' threads before the fork
        gnnguard.enable(strict=True)
        for method in ("fork", "spawn", "forkserver"):
            loader = torch.utils.data.DataLoader(Samples(), None, num_workers=1, multiprocessing_context=method)
            try:
                for sample in loader:
                    print(sample)
            except gnnguard.GuardError as error:
                print(method, "strict mode" in str(error))
"""

RANK = """
    import os, torch
    import torch.distributed as dist
    from torch_geometric.nn import EdgeConv

    class Flatten(torch.nn.Module):
        def forward(self, rows):
            return rows.view(len(rows), -1)

    dist.init_process_group("gloo", "file://" + os.environ["RENDEZVOUS"], rank=int(os.environ["RANK"]), world_size=2)
    torch.manual_seed(0)
    conv = EdgeConv(torch.nn.Sequential(Flatten(), torch.nn.Linear(4, 3), torch.nn.BatchNorm1d(3)))
    model = torch.nn.parallel.DistributedDataParallel(conv)
    optimizer, start = torch.optim.SGD(model.parameters(), 0.1), conv.nn[1].weight.clone()
    for step in range(4):
        edges = torch.randint(6, (2, 0 if step % 2 == dist.get_rank() else 12))
        optimizer.zero_grad()
        (model(torch.rand(6, 2), edges) - 1).square().mean().backward()
        optimizer.step()
    weights = [torch.empty_like(start) for _ in range(2)]
    dist.all_gather(weights, conv.nn[1].weight.detach())
    assert torch.equal(*weights) and not torch.equal(weights[0], start)
    try:
        conv(torch.rand(6, 2), torch.tensor([[], []]))
    except ValueError as error:
        os.write(1, b"trained, strict\\n" if "strict mode" in str(error) else b"")
    dist.barrier()
    del model  # or gloo's threads outlive the group, into the interpreter's shutdown
    dist.destroy_process_group()
"""


def test_workers_are_patched_and_strict(tmp_path):
    output = python(write(tmp_path / "loader.py", LOADER)).stdout.split()
    assert output == ["0", "fork", "True", "0", "spawn", "True", "0", "forkserver", "True"]


@pytest.mark.tooling
def test_two_unmodified_ranks_train_while_one_has_no_edges(tmp_path, free_port):
    require("torch", "2.0")
    torchrun = ["-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1"]
    result = python(
        *["-m", "gnnguard", "run", "--strict", *torchrun, f"--master_port={free_port}"],
        write(tmp_path / "rank.py", RANK),
        RENDEZVOUS=str(tmp_path / "rendezvous"),
        GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
    )
    assert result.stdout.count("trained, strict") == 2


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
