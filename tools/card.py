"""Try gnnguard on this machine's GPU, in under ten minutes, and write a report."""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import TextIO

import psutil
import torch

ROOT = Path(__file__).resolve().parent.parent
# Arguments to Python, and a limit in seconds. The tests' time is mostly Triton's compiler.
STEPS = {
    "Kernels": ("-m gnnguard verify --kernels", 100),
    "Tests, and which ops wait": ("-m pytest -q -m cuda -n auto --maxprocesses 8 --tb=short", 400),
    "Benchmarks": ("benchmarks/card.py", 150),
    "Fused layers": ("benchmarks/training.py --device cuda gcn sage own attention edge_conv", 240),
}


def passes(title: str, report: TextIO) -> bool:
    arguments, limit = STEPS[title]
    print(f"## {title}: python {arguments}", file=report, flush=True)
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    start = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-u", *arguments.split()],
        stdout=report,
        stderr=subprocess.STDOUT,
        cwd=ROOT,
        env={**os.environ, "PYTHONPATH": path},
    )
    try:
        outcome = "failed" if process.wait(limit) else "passed"
    except subprocess.TimeoutExpired:
        for started in [*psutil.Process(process.pid).children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                started.kill()
        process.wait()
        outcome = "ran out of time"
    for stream in (report, sys.stdout):
        print(f"{title}: {outcome} after {time.monotonic() - start:.0f} s", file=stream, flush=True)
    return outcome == "passed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", nargs="?", type=Path, default="card-report.txt")
    report_path = parser.parse_args().report
    if not torch.cuda.is_available():
        parser.exit(2, "torch sees no CUDA device. benchmarks/simulated.py needs none.\n")
    with report_path.open("w") as file:
        outcomes = [passes(title, file) for title in STEPS]
    print(f"The report is in {report_path}.")
    sys.exit(not all(outcomes))
