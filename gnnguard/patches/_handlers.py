"""Tell whether the user's function deals with an error itself. It then has to get that error."""

from __future__ import annotations

import dis
import sys
from types import CodeType, FrameType

from ..core.entry import in_library

# How a bare `except:` begins, from Python 3.11 and before it.
_CATCH_ALL = ("PUSH_EXC_INFO POP_TOP", "POP_TOP POP_TOP POP_TOP")


def may_be_caught(kind: type[Exception], within: CodeType) -> bool:
    """Whether a function of the user's, between here and `within`, has a handler for `kind`."""
    names = {base.__name__ for base in kind.__mro__[:-1]}
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not within:
        if not in_library(frame):
            steps = " ".join(step.opname for step in dis.get_instructions(frame.f_code))
            if names & set(frame.f_code.co_names) or any(start in steps for start in _CATCH_ALL):
                return True
        frame = frame.f_back
    return False
