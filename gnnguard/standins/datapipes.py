"""The parts of torchdata 0.7 that GraphBolt uses. torch itself still has most of them."""

from __future__ import annotations

import queue
import sys
import threading
from types import ModuleType
from typing import Any, Iterator

from torch.utils.data import IterDataPipe, functional_datapipe
from torch.utils.data.datapipes.iter import IterableWrapper, Mapper
from torch.utils.data.graph import traverse_dps

__all__ = ["IterableWrapper", "Mapper", "functional_datapipe", "modules"]


class Prefetcher(IterDataPipe[Any]):
    """Reads up to `buffer_size` items ahead, on a thread."""

    def __init__(self, source_datapipe: Any, buffer_size: int = 10) -> None:
        if buffer_size < 1:
            raise ValueError(f"buffer_size is {buffer_size}, but has to be at least 1")
        self.source_datapipe = source_datapipe
        self.buffer_size = buffer_size

    def __len__(self) -> int:
        return len(self.source_datapipe)

    def __iter__(self) -> Iterator[Any]:
        ready: queue.SimpleQueue[tuple[bool, Any]] = queue.SimpleQueue()
        room, abandoned = threading.Semaphore(self.buffer_size), threading.Event()

        def read() -> None:
            try:
                items = iter(self.source_datapipe)
                while room.acquire() and not abandoned.is_set():
                    ready.put((True, next(items)))
            except BaseException as error:
                ready.put((False, error))

        reader = threading.Thread(target=read, name="gnnguard-prefetch", daemon=True)
        reader.start()
        try:
            while True:
                arrived, item = ready.get()
                if not arrived and isinstance(item, StopIteration):
                    return
                if not arrived:
                    raise item
                room.release()
                yield item
        finally:
            abandoned.set()
            room.release()
            if not sys.is_finalizing() and reader is not threading.current_thread():
                reader.join()  # the source must be idle before the next epoch reads it


def _pipes(graph: dict[int, Any]) -> dict[int, Any]:
    """Every pipe of a `traverse_dps` graph, by id."""
    found = {}
    for key, (pipe, sources) in graph.items():
        found.update({key: pipe, **_pipes(sources)})
    return found


def find_dps(graph: dict[int, Any], dp_type: type) -> list[Any]:
    return [pipe for pipe in _pipes(graph).values() if type(pipe) is dp_type]


def replace_dp(graph: dict[int, Any], old_datapipe: Any, new_datapipe: Any) -> dict[int, Any]:
    """Make each pipe that reads from the old one read from the new one."""

    def replaced(value: Any) -> Any:
        if value is old_datapipe:
            return new_datapipe
        if type(value) in (list, tuple) and any(item is old_datapipe for item in value):
            return type(value)(map(replaced, value))
        return value

    for pipe in _pipes(graph).values():
        vars(pipe).update({name: replaced(value) for name, value in vars(pipe).items()})
    ((sink, _),) = graph.values()
    return traverse_dps(replaced(sink))


def modules() -> dict[str, ModuleType]:
    """Fresh modules under torchdata's names."""
    contents: dict[str, tuple[str, ...]] = {
        "torchdata": (),
        "torchdata.datapipes": ("functional_datapipe",),
        "torchdata.datapipes.iter": ("IterDataPipe", "IterableWrapper", "Mapper", "Prefetcher"),
        "torchdata.dataloader2": (),
        "torchdata.dataloader2.graph": ("find_dps", "replace_dp", "traverse_dps"),
    }
    made: dict[str, ModuleType] = {}
    for name, members in contents.items():
        made[name] = ModuleType(name, __doc__)
        vars(made[name]).update({member: globals()[member] for member in members})
        vars(made[name]).update(__path__=[], __file__=__file__, __version__="0.7.1")
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(made[parent], child, made[name])
    return made
