"""Import hooks: learn when a module has loaded, or have a say in how it does."""

from __future__ import annotations

import functools
import operator
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, Callable, Sequence

if TYPE_CHECKING:
    from .ledger import Ledger

STAND_IN = "gnnguard stand-in"  # the origin of a module that replaces a whole package
Interceptor = Callable[[Callable[[], None], Any], None]
_interceptors: dict[str, tuple[Interceptor, ...]] = {}


def is_stand_in(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "origin", None) == STAND_IN


def is_real(name: str) -> bool:
    """Whether `name` is imported from a file. Tests and Sphinx put mocks in a library's place."""
    module = sys.modules.get(name)
    return isinstance(namespace(module).get("__file__"), str)


def is_installed(library: str) -> bool:
    """Whether the real package is there, whether or not it loads."""
    if sys.modules.get(library) is not None:
        return not is_stand_in(library)
    import importlib.util

    spec = importlib.util.find_spec(library)
    return spec is not None and spec.origin != STAND_IN


def namespace(module: object) -> dict[str, Any]:
    """A module's names, read without waking one that loads lazily."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


def importer(depth: int = 1) -> FrameType:
    """From within a finder or loader, the frame that asked for the module."""
    frame = sys._getframe(depth)
    while frame.f_back and (
        "importlib" in frame.f_code.co_filename
        or frame.f_code.co_name in ("find_spec", "exec_module")
    ):
        frame = frame.f_back
    return frame


def intercept(ledger: Ledger, module: str, interceptor: Interceptor) -> None:
    """Execute `module` by calling `interceptor(proceed, module)`. Later ones go around earlier."""
    ledger.set_item(_interceptors, module, (*_interceptors.get(module, ()), interceptor))


def when_imported(ledger: Ledger, name: str, action: Callable[[Any], None]) -> None:
    """Call `action(module)` now, or after the module's import."""

    def after_import(proceed: Callable[[], None], module: Any) -> None:
        proceed()
        action(module)

    if sys.modules.get(name) is None:
        intercept(ledger, name, after_import)
    else:
        action(sys.modules[name])


def add_finder(ledger: Ledger, finder: Any) -> None:
    """Add a finder of last resort."""
    sys.meta_path.append(finder)
    ledger.on_undo(lambda: sys.meta_path.remove(finder) if finder in sys.meta_path else None)


class ImportWatcher:
    """A `sys.meta_path` finder that leaves the finding and loading to the others."""

    def __init__(
        self,
        watches: Callable[[str], bool],
        on_loaded: Callable[[], None],
        on_failed: Callable[[str], None],
        replaceable: Callable[[str], bool],
        replace: Callable[[str, Exception | None], None],
    ) -> None:
        self.watches = watches
        self.on_loaded = on_loaded
        self.on_failed = on_failed
        self.replaceable = replaceable
        self.replace = replace
        self.loading: set[str] = set()
        self.failed: set[str] = set()

    def install(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (self.watches(name) or name in _interceptors or name in self.failed):
            return None
        if "." not in name:  # an import that failed has left its finished submodules behind
            parents = {n.rpartition(".")[0] for n in list(sys.modules) if n.startswith(f"{name}.")}
            self.failed |= parents - set(sys.modules)
        # Finders ahead of this one have declined already, or are delegating to it.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _ReportingLoader(spec.loader, self)  # type: ignore[assignment]
                return spec
        if self.replaceable(name) and _wants_stand_ins(importer()):
            return ModuleSpec(name, self, origin=STAND_IN)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.replace(module.__name__, None)


def _wants_stand_ins(frame: FrameType) -> bool:
    """PyG probes for extensions to choose its code paths; a patch tells it of the stand-ins.

    Up to 2.2 it needs torch_sparse there, and imports that before its first probe.
    """
    names = frame.f_globals
    return not (names.get("__name__") == "torch_geometric.typing" and "WITH_PYG_LIB" in names)


class _ReportingLoader:
    def __init__(self, loader: Any, watcher: ImportWatcher) -> None:
        self._loader = loader
        self._watcher = watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle of a spec gets the plain loader."""
        return operator.getitem, ([self._loader], 0)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__spec__.loader = module.__loader__ = self._loader  # leave no trace on the module
        execute: Callable[[], None] = functools.partial(self._loader.exec_module, module)
        self._watcher.loading.add(name)
        try:
            if name in self._watcher.failed:
                _adopt_survivors(module)
                self._watcher.on_loaded()
            for interceptor in _interceptors.get(name, ()):
                execute = functools.partial(interceptor, execute, module)
            execute()
        except Exception as error:
            if not (self._watcher.replaceable(name) and _wants_stand_ins(importer())):
                self._watcher.on_failed(name)
                raise
            self._watcher.replace(name, error)
        finally:
            self._watcher.loading.discard(name)
        self._watcher.on_loaded()


def _adopt_survivors(package: ModuleType) -> None:
    """Tie the modules that outlived a failed import to the package of this new attempt."""
    root = package.__name__.partition(".")[0]
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{root}.") and module is not None:
            parent, _, child = name.rpartition(".")
            if parent == package.__name__:
                setattr(package, child, module)
            for key, value in list(vars(module).items()):
                if isinstance(value, ModuleType) and value.__name__ == package.__name__:
                    setattr(module, key, package)
