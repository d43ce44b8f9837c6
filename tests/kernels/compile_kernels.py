"""Compile what the CUDA back end launches for the compute capability given, and list it as JSON.

The launches go through Triton's own binding of arguments, with a driver that has no GPU.
With GNNGUARD_TEST_DEAL=1 a kernel's variants are dealt out to the three targets, at least one each.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
import triton

from gnnguard import kernels
from gnnguard.kernels.layout import Clouds, Grouped, Layer, Picking, Tally, Walking

CAPABILITY, IDS = int(sys.argv[1]), torch.arange(5)
TARGETS = (75, 89, 90)


def pretend_a_driver():
    driver = SimpleNamespace(get_current_device=lambda: 0, get_current_stream=lambda _: 0)
    if triton.__version__.startswith("2."):
        driver.get_current_target = lambda: ("cuda", CAPABILITY)
        for name in ("runtime.jit", "compiler.compiler", "runtime.driver"):
            importlib.import_module(f"triton.{name}").driver = driver
        # Its last step builds a launcher against the real driver.
        triton.compiler.backends.cuda.CUDABackend.make_launcher_stub = lambda *_: None
        triton.compiler.compiler.CompiledKernel.__init__ = lambda self, _, path: setattr(
            self, "asm", {"cubin": next(Path(path).parent.glob("*.cubin")).read_bytes()}
        )
    else:
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        driver.get_current_target = lambda: target("cuda", CAPABILITY, 32)
        triton.runtime.driver.set_active(driver)


def calls():
    for dtype in (torch.float32, torch.float64):
        points, ptr = torch.rand(4, 3, dtype=dtype), torch.tensor([0, 4])
        clouds = Clouds(points, points, ptr, ptr[:1], ptr[1:], dtype == torch.float32)
        for k in (1, 20, 64, 128) if clouds.skip_self else (20,):
            yield f"knn, k = {k}", "neighbours.k_nearest", clouds, k, IDS, IDS
        yield "radius", "neighbours.count_within", clouds, 0.5, 1
        yield "radius", "neighbours.within", clouds, 0.0, IDS, IDS
        yield "fps", "farthest.sample", points, ptr * (1 if clouds.skip_self else 9999), ptr, IDS
    for wide in (False, True):
        values = torch.rand(4, 64 if wide else 1)
        yield "scatter", "groups.extremes", values[None], IDS[None, :4, None], 4, wide
        yield "segment", "segments.sums", values if wide else values.half(), IDS, wide
        yield "segment", "segments.extremes", values if wide else values.double(), IDS, wide
        job = Picking(IDS[:4], IDS[1:], IDS[:4], wide, None, 1)
        weighted, tally = job._replace(weights=values[:, 0]), Tally(4, 100 if wide else 10)
        yield "pick", "pick.count", weighted if wide else job
        yield "pick", "pick.uniform", job, IDS, tally
        yield "pick", "pick.race", weighted, None if wide else Layer(IDS, 1, 0), IDS, tally
        yield "pick", "pick.upper_bounds", IDS.byte(), IDS, IDS, IDS, IDS[: 5 * wide]
    yield "scatter", "groups.extremes", values[None], values[None].long(), 1, True
    for dense in (torch.rand(4, 4, 32), torch.rand(4, 1, 3, dtype=torch.float64)):
        grouped, weights = Grouped(IDS, IDS.int(), IDS.int()), dense[:, :, 0].contiguous()
        for name, *arguments in (
            ("sums", weights if dense.size(1) > 1 else None, dense),
            ("dots", dense, dense, dense.size(1)),
            ("largest", dense),
            ("matching_sums", dense, dense, dense),
            ("softmax", weights),
            ("softmax_gradient", weights, weights),
            ("leaky_dots", dense, dense, dense[0], 0.2),
            ("leaky_slopes", weights, dense, dense, 0.2),
        ):
            yield ("message passing", f"messages.{name}", grouped, *arguments)
    for ordered, biases in ((False, (1, 1, 1)), (False, (1, 0.5, 1)), (True, (1, 0.5, 0.0))):
        job = Walking(IDS, IDS.int() if ordered else IDS, ordered, biases, 2**61)
        yield "walk", "graphs.walk", job, IDS.new_empty(1, 2), IDS.new_empty(1, 1)


def resources(cubin):
    tool = next(Path(triton.__file__).parent.rglob("cuobjdump"))
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin)
        usage = subprocess.check_output([tool, "-res-usage", file.name], text=True)
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()
    return {"registers": int(registers), "spilled": int(stack)}


def main():
    pretend_a_driver()
    launches, run = {}, triton.JITFunction.run

    def note(title, kernel, *arguments, **options):
        launch = partial(run, kernel, *arguments, **{**options, "warmup": True})
        launches.setdefault(kernel.__name__, []).append((title, launch))

    for title, name, *arguments in calls():
        function = kernels.load("cuda", name)
        for kernel in function.__globals__.values():
            if isinstance(kernel, triton.JITFunction):
                kernel.run = partial(note, title, kernel)
        function(*arguments)
    rows = []
    for kernel, variants in launches.items():
        if os.environ.get("GNNGUARD_TEST_DEAL"):
            variants = variants[TARGETS.index(CAPABILITY) :: len(TARGETS)] or variants[:1]
        for title, launch in variants:
            rows.append({"call": title, "kernel": kernel, **resources(launch().asm["cubin"])})
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
