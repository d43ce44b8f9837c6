"""Without a GPU, the Triton kernels can still be compiled to machine code for one."""

import json
from pathlib import Path

import pytest
from support import python, require

require("triton")


@pytest.mark.parametrize("target", [75, 89, 90])
def test_every_kernel_compiles(target):
    """In a subprocess, since a compiler may crash. `nox -s triton` repeats it on each release."""
    script = Path(__file__).with_name("compile_kernels.py")
    compiled = json.loads(python(script, target, TRITON_INTERPRET=None).stdout)
    assert len({row["kernel"] for row in compiled}) == 17
    searches = [row for row in compiled if "knn" in row["call"] and "128" not in row["call"]]
    assert searches and not any(row["spilled"] for row in searches)
