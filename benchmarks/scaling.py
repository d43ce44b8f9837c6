"""Time and peak memory from a tenth to ten times each benchmark's size. Draws docs/scaling.png."""

import multiprocessing
import time
from functools import partial
from pathlib import Path

import torch
from loader import sampling_call
from matplotlib.figure import Figure

from gnnguard import enable, ops

SCALES = (0.1, 1, 10)


def batched(scale, dims=3):
    count = round(32 * scale)
    return torch.rand(count * 1024, dims), torch.arange(count).repeat_interleave(1024)


def search(function, x, batch, size, *more):
    return partial(function, x, x, size, batch, batch, *more)


def cloud(size):
    return torch.rand(int(size), 3)


WORK = {
    "nearest, 200,000 -> 50,000": lambda s: partial(ops.nearest, cloud(2e5 * s), cloud(5e4 * s)),
    "fps, 32 clouds": lambda s: partial(ops.fps, *batched(s)),
    "fps, 100,000 -> 10,000": lambda s: partial(ops.fps, cloud(1e5 * s), ratio=0.1),
    "knn, 32 clouds, 3-D": lambda s: search(ops.knn, *batched(s), 20),
    "knn, 32 clouds, 64-D": lambda s: search(ops.knn, *batched(s, 64), 20),
    "radius, 32 clouds": lambda s: search(ops.radius, *batched(s), 0.2, 64),
    "knn, 1 million points": lambda s: search(ops.knn, cloud(1e6 * s), None, 16),
    "sampling, 1,024 seeds, 10 million edges": lambda s: sampling_call(int(1e7 * s), int(1024 * s)),
}


def resident_megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(name, scale):
    """Seconds, and the megabytes that the call needs beyond its input. Linux only."""
    enable(kernels="always")
    WORK[name](0.1)()  # loads the kernels
    call = WORK[name](scale)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times, peaks = resident_megabytes("VmRSS"), [], []
    while sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        peaks.append(resident_megabytes("VmHWM") - before)
    return sorted(times)[len(times) // 2], peaks[0]


if __name__ == "__main__":
    figure = Figure((10, 4.2), layout="constrained")
    panels = figure.subplots(1, 2)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "torch_geometric"])
    with context.Pool(1, maxtasksperchild=1) as pool:
        for name in WORK:
            seconds, megabytes = zip(*(pool.apply(measure, (name, scale)) for scale in SCALES))
            print(
                name,
                *(f"| {s * 1e3:,.0f} ms, {m:,.0f} MB" for s, m in zip(seconds, megabytes)),
                flush=True,
            )
            panels[0].loglog(SCALES, seconds, "o-", label=name)
            panels[1].loglog(SCALES, [max(m, 1) for m in megabytes], "o-")
    for panel, label in zip(panels, ("seconds", "peak MB beyond the input (at least 1)")):
        panel.set(xlabel="size, as a multiple of the benchmark's", ylabel=label)
    figure.legend(loc="outside right center", fontsize=8)
    figure.savefig(Path(__file__).resolve().parent.parent / "docs" / "scaling.png", dpi=90)
