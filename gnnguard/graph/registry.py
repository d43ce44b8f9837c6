"""Register ops with torch, so that they script, compile and export."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch

from ..core.site import Site

_register_fake = getattr(getattr(torch, "library", None), "register_fake", None) or getattr(
    getattr(torch, "library", None), "impl_abstract", None
)
# Never upstream's namespace: loading the real extension afterwards would abort the process.
_library: Any = torch.library.Library("gnnguard", "DEF") if _register_fake else None


class _PlainOp(functools.partial):
    """TorchScript calls it as Python, where it would try to compile a function."""

    def __reduce__(self) -> Any:
        return vars(self)["name"]  # a Node2Vec holds its walk, and is pickled with it


def register(
    schema: str,
    run: Callable[..., Any],
    fake: Callable[..., Any],
    site: Site | None = None,
    random: bool = False,
) -> Any:
    """Return the op `gnnguard::name`, which calls `run(site, *arguments)`.

    The guards are inside `run`, so they hold in scripted and compiled code too. Before torch 2.2
    the result is a plain callable.
    """
    name = schema.partition("(")[0]
    implementation = functools.partial(run, site or Site(f"gnnguard.ops.{name}"))
    if _register_fake is None:
        plain = _PlainOp(implementation)
        vars(plain).update(__module__="gnnguard", name=name)
        return plain
    _library.define(schema, tags=(torch.Tag.nondeterministic_seeded,) if random else ())
    _library.impl(name, implementation, "CompositeExplicitAutograd")
    _register_fake(f"gnnguard::{name}", fake, lib=_library)
    return getattr(torch.ops.gnnguard, name)


def unknown_size() -> Any:
    """In a fake implementation, a size that depends on the data."""
    return torch.library.get_ctx().new_dynamic_size()
