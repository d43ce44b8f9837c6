"""What `gnnguard.status()` returns."""

from __future__ import annotations

import sys
from typing import List, NamedTuple

from . import engine, hooks, matrix, site, stored, versions
from .table import table


@stored.public
class PatchStatus(NamedTuple):
    id: str
    state: str
    reason: str
    link: str
    stepped_in: int
    untested: bool


@stored.public
class Status(List[PatchStatus]):
    def __repr__(self) -> str:
        rows = [(row.id, row.state, str(row.stepped_in), row.reason, row.link) for row in self]
        return table([("patch", "state", "stepped in", "reason", "upstream"), *rows])


def collect() -> Status:
    return Status(_row(patch) for patch in matrix.load().patches.values())


def _row(patch: matrix.PatchEntry) -> PatchStatus:
    state, reason = engine.outcomes.get(patch.id) or _not_tried(patch)
    newer = _newer_than_tested(patch) if state == "applied" else []
    if newer:
        reason += f" (untested with {', '.join(newer)})"
    if state in ("applied", "pending"):
        reason += "".join(f" ({need})" for need in engine.unmet_needs(patch))
    return PatchStatus(patch.id, state, reason, patch.link, site.counts[patch.id], bool(newer))


def _not_tried(patch: matrix.PatchEntry) -> engine.Outcome:
    reason = engine.excluded(patch.id)
    if reason is None and sys.modules.get(patch.library) and not hooks.is_real(patch.library):
        reason = f"the program has put something else in the place of {patch.library}"
    elif reason is None and patch.stands_in:
        reason = f"the real {patch.library} loads" if patch.library in sys.modules else None
    elif reason is None and not patch.on_stand_in and not hooks.is_installed(patch.library):
        reason = f"{patch.library} is not installed"
    if reason is None and patch.library in sys.modules:
        reason = patch.when.unmet()
    if reason is None:
        return engine.Outcome("pending", f"waits for the import of {patch.after}")
    return engine.Outcome("skipped", reason)


def _newer_than_tested(patch: matrix.PatchEntry) -> list[str]:
    found = {name: versions.of(name) for name in ("torch", patch.library)}
    tested = matrix.load().tested
    return [f"{name} {have}" for name, have in found.items() if have and have > tested[name]]
