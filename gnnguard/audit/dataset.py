"""Stream a dataset's samples through the examination, and compare them with each other."""

from __future__ import annotations

import copy
import sys
from typing import Any, Iterable, Iterator, Mapping

from tqdm import tqdm

from ..core.site import Site
from .graph import Examination
from .report import Finding, Report

_MAX_FAILURES_IN_A_ROW = 1000  # an iterator that only fails may never end


def examine(source: Any) -> Report:
    single = _library(source) is not None
    if single and hasattr(type(source), "get_example") and _was_collated(source):
        count = source.num_graphs
        samples = _by_index(source.get_example, source.num_graphs)
    elif single:
        count = 1
        samples = iter([source])
    else:
        count, samples = _samples(source)

    findings: list[Finding] = []
    layouts: dict[tuple[Any, ...], list[list[int]]] = {}  # -> the runs of samples that have it
    index = -1
    for index, sample in enumerate(
        tqdm(samples, "Checking", count, leave=False, unit=" samples", disable=single)
    ):
        examination = Examination(index)
        try:
            _examine(examination, sample)
        except Exception as error:
            _add_failure(examination, "cannot be read", error)
        findings += examination.findings
        if examination.layout:
            runs = layouts.setdefault(tuple(examination.layout.items()), [])
            if runs and runs[-1][1] == index:
                runs[-1][1] += 1
            else:
                runs.append([index, index + 1])
    return Report([*findings, *_differences(layouts)], index + 1)


def _was_collated(batch: Any) -> bool:
    return "_slice_dict" in vars(batch.stores[0])


def _library(value: Any) -> str | None:
    if isinstance(value, getattr(sys.modules.get("dgl"), "DGLHeteroGraph", ())):
        return "dgl"
    pyg = sys.modules.get("torch_geometric.data")
    kinds = tuple(getattr(pyg, name, ()) for name in ("Data", "HeteroData", "TemporalData"))
    return "pyg" if isinstance(value, kinds) else None


def _examine(examination: Examination, sample: Any) -> None:
    if isinstance(sample, Exception):
        return _add_failure(examination, "fails to load", sample)
    library = _library(sample)
    if library:
        return (examination.of_dgl if library == "dgl" else examination.of_pyg)(sample, "")
    # A graph with its label, or several graphs.
    parts = list(sample.values()) if isinstance(sample, dict) else sample
    graphs = list(filter(_library, parts)) if isinstance(parts, (tuple, list)) else []
    for position, graph in enumerate(graphs):
        prefix = f"graph {position}: " if len(graphs) > 1 else ""
        (examination.of_dgl if _library(graph) == "dgl" else examination.of_pyg)(graph, prefix)
    if not graphs:
        name = type(sample).__name__
        examination.add(
            "sample",
            "error",
            "not a graph",
            name,
            f"the sample is a {name}",
            "Yield PyG or DGL graphs",
        )


def _add_failure(examination: Examination, kind: str, error: Exception) -> None:
    text = f"{type(error).__name__}: {error}"
    examination.add("sample", "error", kind, text, text, "Mend or drop the sample")


def _samples(source: Any) -> tuple[int | None, Iterator[Any]]:
    """The number of samples if known, and each sample or the error that it gave."""
    indexed = hasattr(source, "__getitem__") and hasattr(source, "__len__")
    if (
        isinstance(source, (str, bytes))
        or hasattr(source, "shape")
        or not (indexed or isinstance(source, Iterable))
    ):
        Site("check").refuse(
            f"got a {type(source).__name__}",
            "Pass a graph, or a dataset or iterable of graphs",
            kind="wrong type",
            value=type(source).__name__,
        )
    if isinstance(source, Mapping):
        source = list(source.values())
    streamed = getattr(sys.modules.get("torch.utils.data"), "IterableDataset", ())
    if not indexed or isinstance(source, streamed):
        return None, _by_iteration(iter(source))
    if getattr(source, "slices", None) is not None and hasattr(source, "_data_list"):
        source = copy.copy(source)
        source._data_list = _NoCache()
    return len(source), _by_index(source.__getitem__, len(source))


class _NoCache:
    """PyG's InMemoryDataset would keep a second copy of every sample that is read."""

    def __getitem__(self, index: int) -> None:
        return None

    def __setitem__(self, index: int, sample: Any) -> None:
        pass


def _by_index(load: Any, count: int) -> Iterator[Any]:
    for index in range(count):
        try:
            yield load(index)
        except Exception as error:
            yield error


def _by_iteration(samples: Iterator[Any]) -> Iterator[Any]:
    failures = 0
    while failures < _MAX_FAILURES_IN_A_ROW:
        try:
            yield next(samples)
            failures = 0
        except StopIteration:
            return
        except Exception as error:
            failures += 1
            yield error


def _differences(layouts: dict[tuple[Any, ...], list[list[int]]]) -> Iterator[Finding]:
    """For each attribute, the samples that differ from the most common kind."""
    tables = [
        (dict(layout), runs, sum(stop - start for start, stop in runs))
        for layout, runs in layouts.items()
    ]
    for name in {name for layout, _, _ in tables for name in layout}:
        votes: dict[str, int] = {}
        for layout, _, size in tables:
            votes[_described(layout, name)] = votes.get(_described(layout, name), 0) + size
        usual = max(votes, key=lambda kind: (votes[kind], kind != "missing"))
        for layout, runs, _ in tables:
            own = _described(layout, name)
            if own != usual:
                problem = f"{name} is {own} here, and {usual} in {votes[usual]:,} other samples"
                only_dtype = own.partition(" ")[2] == usual.partition(" ")[2] != ""
                facts = (
                    "warning" if only_dtype else "error",
                    "differs between samples",
                    own,
                    problem,
                )
                for index in (index for run in runs for index in range(*run)):
                    yield Finding(
                        index,
                        name,
                        *facts,
                        "Give every sample the same attributes, dtypes and widths",
                    )


def _described(layout: dict[str, Any], name: str) -> str:
    if layout.get(name) is None:
        return "present" if name in layout else "missing"
    dtype, widths, device = layout[name]
    return f"{dtype} with rows of shape {list(widths)} on {device}"
