"""Let `importlib.metadata.version` know the stand-ins, as it knows every package that imports."""

from __future__ import annotations

import sys
from typing import Any, Callable

from .hooks import is_installed


class StandInMetadata:
    """Last on `sys.meta_path`. It answers only when asked by name, so pip lists nothing new."""

    def __init__(self, has_stand_in: Callable[[str], bool]) -> None:
        self._has_stand_in = has_stand_in

    def install(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.append(self)

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, *request: Any, **options: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> list[Any]:
        package = str(getattr(context, "name", None)).lower().replace("-", "_")
        if not self._has_stand_in(package):
            return []
        from importlib.metadata import Distribution

        from . import matrix

        if is_installed(package):
            return []
        version = matrix.load().tested[package]
        text = f"Name: {package}\nVersion: {version}\nSummary: gnnguard's stand-in\n"

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                return text if filename == "METADATA" else None

            def locate_file(self, path: Any) -> Any:
                return path

        return [StandIn()]
