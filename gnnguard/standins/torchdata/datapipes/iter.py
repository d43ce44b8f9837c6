"""Iterable pipes. torch itself still has most of them."""

from __future__ import annotations

import queue
import sys
import threading
from typing import Any, Iterator

from torch.utils.data import IterDataPipe
from torch.utils.data.datapipes.iter import IterableWrapper, Mapper

from ....core import stored

__all__ = ["IterDataPipe", "IterableWrapper", "Mapper", "Prefetcher"]


@stored.public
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
        room = threading.Semaphore(self.buffer_size)
        abandoned = threading.Event()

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
