"""Built-in message functions under their first names, which had keywords of their own."""

from __future__ import annotations

from typing import Any

import dgl.function as fn


def copy_src(src: str, out: str) -> Any:
    return fn.copy_u(src, out)
