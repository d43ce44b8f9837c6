"""An import hook that reports when chosen modules have finished loading."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Sequence


class ImportWatcher:
    """A `sys.meta_path` finder that leaves the finding and loading to the others."""

    def __init__(self, watches: Callable[[str], bool], on_loaded: Callable[[], None]) -> None:
        self.watches = watches
        self.on_loaded = on_loaded
        self.loading: set[str] = set()

    def install(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.watches(name):
            return None
        # Finders ahead of this one have declined already, or are delegating to it.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _ReportingLoader(spec.loader, self)  # type: ignore[assignment]
                return spec
        return None


class _ReportingLoader:
    def __init__(self, loader: Any, watcher: ImportWatcher) -> None:
        self._loader = loader
        self._watcher = watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__spec__.loader = module.__loader__ = self._loader  # leave no trace on the module
        self._watcher.loading.add(name)
        try:
            self._loader.exec_module(module)
        finally:
            self._watcher.loading.discard(name)
        self._watcher.on_loaded()
