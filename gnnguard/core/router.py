"""The one place that decides between upstream's kernel and gnnguard's, and records why."""

from __future__ import annotations

import collections
from typing import Callable, Optional, TypeVar

from . import report, settings
from .errors import GuardError, GuardWarning, is_interruption
from .site import Site

Result = TypeVar("Result")
Fault = Callable[[], Optional[str]]  # what upstream would get wrong on this input, or None
MISSING = "upstream's kernel is not installed"
NOT_EXACT = 'rounding would differ, which kernels="always" allows'
NOT_TIMED = 'no GPU has shown the kernels to be faster, so they need kernels="always"'
# By a layer's name, and why upstream's path ran or None.
fusions: collections.Counter[tuple[str, str | None]] = collections.Counter()


def route(
    site: Site,
    fault: Fault,
    upstream: Callable[[], Result],
    own: Callable[[], Result],
    declined: Callable[[Exception], str | None] | None = None,
    follows_setting: bool = True,
) -> Result:
    """`upstream()`, or `own()` if there is a fault or `kernels="always"` is set.

    `declined` names the errors by which upstream turns down input that `own` can take. Any other
    error is the caller's.
    """
    reason = 'kernels="always" is set' if follows_setting and prefers_own() else fault()
    if reason is None:
        try:
            return upstream()
        except Exception as error:
            reason = declined(error) if declined else None
            if (
                reason is None
                or isinstance(error, (GuardError, GuardWarning))
                or is_interruption(error)
            ):
                raise
    result = own()
    site.stepped_in(reason)
    return result


def note_fusion(patch_id: str, name: str, obstacle: str | None) -> None:
    """Record which path a layer took. Neither is a fault, so it does not count as stepping in."""
    fusions[name, obstacle] += 1
    if report.FOLDER:
        path = "fused" if obstacle is None else f"upstream's, since {obstacle}"
        report.record(patch_id, "", 0, f"{name}: {path}", fusion=True)


def prefers_own() -> bool:
    """For calls that cannot be routed, since their values are not there to be looked at."""
    return settings.active.kernels == "always"


def no_fault() -> None:
    """For a kernel of upstream's that is right."""
