"""The error for a GraphBolt feature that only the native library has."""

from typing import NoReturn

from ...core import stored
from ...core.errors import GuardValueError


@stored.public
class LeftOutError(GuardValueError, NotImplementedError):
    """A feature needs GraphBolt's native library."""


def left_out(feature: str, *arguments: object) -> NoReturn:
    raise LeftOutError(
        f"GraphBolt: {feature} needs the native library, which is missing for this torch, and "
        "gnnguard's replacement leaves it out. Go without it, or install the torch that this DGL "
        "was built for."
    ).about("missing", feature)
