"""Without a GPU, the Triton kernels can still be compiled to machine code for one."""

import json
import sys
from pathlib import Path

import pytest
from support import python, require, search_path

require("triton")
# A stack's `pip_aside` packages. A compiler that crashes takes the user's process with it.
OTHER_RELEASES = sorted(Path(sys.prefix, "aside").glob("triton==*"))
TARGETS = [(None, 75), (None, 89), (None, 90), *((folder, 89) for folder in OTHER_RELEASES)]


@pytest.mark.parametrize("folder,target", TARGETS, ids=lambda given: getattr(given, "name", given))
def test_every_kernel_compiles(folder, target):
    path = {} if folder is None else {"PYTHONPATH": search_path(folder)}
    script = Path(__file__).with_name("compile_kernels.py")
    compiled = json.loads(python(script, target, TRITON_INTERPRET=None, **path).stdout)
    assert len({row["kernel"] for row in compiled}) == 12
    if folder is None:
        assert not [row for row in compiled if row["spilled"] and row["call"] != "knn, k = 128"]
