"""Find and replace pipes."""

from __future__ import annotations

from typing import Any

from torch.utils.data.graph import traverse_dps

__all__ = ["find_dps", "replace_dp", "traverse_dps"]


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
