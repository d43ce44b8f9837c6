"""Import a DGL package whose native library for this torch is misnamed, missing or unloadable."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import sys
import warnings
from pathlib import Path
from typing import Any, Callable

import torch

from ...core import hooks, versions
from ...core.errors import GuardWarning
from ...core.ledger import Ledger
from ...core.site import Site
from .devices.contexts import is_cuda_build

_replaced: set[str] = set()


def provide(
    ledger: Ledger,
    site: Site,
    package: str,
    library: str,
    beside_native: Callable[[Ledger], None] = lambda ledger: None,
) -> None:
    """`library` is the name of the op namespace, of the library's folder and of its stand-in."""

    def alias_ops() -> None:
        ops = importlib.import_module(f"gnnguard.standins.{library}").OPS
        for name, op in ops.items():
            ledger.set(getattr(torch.ops, library), name, op)
        _replaced.add(library)
        site.stepped_in()

    def run_without_loader(proceed: Callable[[], None], module: Any) -> None:
        during_import = Ledger()
        if _load(library):
            beside_native(ledger)
        else:
            alias_ops()
            _ignore_fake_kernels(during_import, library)
            if library == "graphbolt":  # the one without which `import dgl` fails
                _warn_of_a_cuda_build_without_adapter()
        # The package loads its library in mid-import, where nothing can be wrapped yet.
        tree = ast.parse(module.__loader__.get_source(package))
        tree.body = [node for node in tree.body if not _is_call_of(node, f"load_{library}")]
        try:
            exec(compile(tree, module.__file__, "exec", dont_inherit=True), vars(module))
        finally:
            during_import.undo()

    if package in sys.modules and library in _replaced:  # enabled again after disable()
        alias_ops()
    elif package in sys.modules:
        beside_native(ledger)
    hooks.intercept(ledger, package, run_without_loader)


def _load(library: str) -> bool:
    folder = Path(sys.modules["dgl._ffi.libinfo"].find_lib_path()[0]).with_name(library)
    # The second name lacks conda's suffix, as in 2.1.2.post4.
    for version in (torch.__version__.partition("+")[0], versions.of("torch")):
        for suffix in ("so", "dylib", "dll"):
            for path in folder.glob(f"*{library}_pytorch_{version}.{suffix}"):
                with contextlib.suppress(OSError):
                    torch.classes.load_library(str(path))
                    return True
    return False


def _ignore_fake_kernels(ledger: Ledger, library: str) -> None:
    """From DGL 2.2 the package registers some, and torch refuses one for an op that is an alias."""

    def register(upstream: Callable[..., Any], op: Any, *rest: Any, **options: Any) -> Any:
        if str(op).startswith(f"{library}::"):
            return lambda fake: fake
        return upstream(op, *rest, **options)

    for name in ("impl_abstract", "register_fake"):
        if hasattr(torch.library, name):
            ledger.set(
                torch.library, name, functools.partial(register, getattr(torch.library, name))
            )


def _warn_of_a_cuda_build_without_adapter() -> None:
    """A plain warning, so that strict mode can still use this DGL on the CPU."""
    if is_cuda_build() and not sys.modules["dgl._ffi.base"].tensor_adapter_loaded:
        warnings.warn(
            "gnnguard: this CUDA build of DGL has no tensor adapter for torch "
            f"{torch.__version__}. On a GPU it allocates outside torch's cache and ignores "
            "torch's current stream. Keep to the default stream, or install the torch that "
            "this DGL was built for.",
            GuardWarning,
            stacklevel=2,
        )


def _is_call_of(node: Any, function: str) -> bool:
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    return is_call and getattr(node.value.func, "id", None) == function
