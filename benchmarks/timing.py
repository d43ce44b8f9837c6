"""Time rivals in turns within one run, and print each one's ratio to gnnguard."""

import argparse
import os
import statistics
import time
from pathlib import Path

import torch

import gnnguard

DATA = Path(
    os.environ.get("GNNGUARD_TEST_DATA", Path(__file__).resolve().parents[2] / "shared/data")
)
THREADS = 2
torch.set_num_threads(THREADS)


def switch(rival):
    """For rivals that are one call: gnnguard's turn uses its kernels, the others run bare."""
    gnnguard.enable(kernels="always") if rival == "gnnguard" else gnnguard.disable()


def median_times(rivals, seconds=3.0, prepare=lambda name: None, turn=0.2, pause=0.25):
    """Median seconds per call. Taking turns spreads the machine's drift over all rivals.

    The pause is for the last rival's OpenMP threads, which spin for up to 0.2 s.
    """
    times = {name: [] for name in rivals}
    for name, call in rivals.items():
        prepare(name)
        call()  # compiles, and fills caches
    deadline = time.perf_counter() + seconds * len(rivals)
    while time.perf_counter() < deadline or min(map(len, times.values())) < 3:
        for name, call in rivals.items():
            prepare(name)
            time.sleep(pause)
            turn_ends = time.perf_counter() + turn
            while True:
                start = time.perf_counter()
                call()
                if torch.cuda.is_available():
                    torch.cuda.synchronize()
                times[name].append(time.perf_counter() - start)
                if time.perf_counter() > turn_ends:
                    break
    return {name: statistics.median(values) for name, values in times.items()}


def compare(title, rivals, **options):
    times = median_times(rivals, **options)
    ours = times.pop("gnnguard")
    peers = ", ".join(f"{name} {in_ms(t)} ({t / ours:.2f}x)" for name, t in times.items())
    print(f"{title}: gnnguard {in_ms(ours)}; {peers}", flush=True)


def in_ms(seconds):
    return f"{seconds * 1e3:,.{1 if seconds > 0.01 else 3}f} ms"


def overhead(title, step, seconds=20, turn=0.2):
    """The median ratio of neighbouring guarded and bare turns, which cancels drift."""

    def timed(guarded):
        gnnguard.enable() if guarded else gnnguard.disable()
        times, turn_ends = [], time.perf_counter() + turn
        while not times or time.perf_counter() < turn_ends:
            start = time.perf_counter()
            step()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    runs, deadline = [], time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        order = (True, False) if len(runs) % 2 else (False, True)
        runs.append({guarded: timed(guarded) for guarded in order})
    gnnguard.enable()  # the next benchmark may need it to prepare its input
    ratio = statistics.median(run[True] / run[False] for run in runs)
    bare = statistics.median(run[False] for run in runs)
    print(f"{title}: bare {bare * 1e3:.3g} ms, guarded {ratio - 1:+.1%} ({len(runs)} pairs)")


def main(benchmarks, device="cpu"):
    """Run the functions whose names contain one of the command line's words, or all."""
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*", help=", ".join(b.__name__ for b in benchmarks))
    parser.add_argument("--device", default=device)
    arguments = parser.parse_args()
    for benchmark in benchmarks:
        if not arguments.words or any(word in benchmark.__name__ for word in arguments.words):
            torch.manual_seed(0)
            benchmark(torch.device(arguments.device))
