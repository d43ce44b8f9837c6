"""The native library's asynchronous calls. Here the work is done before they return."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple


class Finished(NamedTuple):
    result: Any

    def wait(self) -> Any:
        return self.result


def as_future(function: Callable[..., Any]) -> Callable[..., Finished]:
    return lambda *arguments: Finished(function(*arguments))
