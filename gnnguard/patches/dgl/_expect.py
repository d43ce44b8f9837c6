"""An assertion for the reproducers of patches that only warn."""

from __future__ import annotations

from typing import Callable

from ...core import settings
from ..expect import expect_refusal


def expect_warning(naming: str, call: Callable[[], object], complaint: str) -> None:
    """In strict mode, since a warning is given only once."""
    chosen = settings.active
    settings.active = chosen._replace(strict=True)
    try:
        expect_refusal(naming, call, complaint)
    finally:
        settings.active = chosen
