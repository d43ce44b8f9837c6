"""A refusal is justified only if bare upstream raises, crashes, hangs or returns nonsense."""

import json
from pathlib import Path

import pytest
from support import python, require

require("torch", "2.1")
import refusals  # noqa: E402


@pytest.fixture(scope="module")
def outcomes():
    script = Path(refusals.__file__)
    runs = (python(script, *flags, OMP_NUM_THREADS="1").stdout for flags in (["--bare"], []))
    return [json.loads(output.splitlines()[-1]) for output in runs]


@pytest.mark.parametrize("name", refusals.CASES)
def test_bare_upstream_has_no_answer(outcomes, name):
    bare, guarded = (side.get(name, "absent") for side in outcomes)
    if bare == "absent":
        pytest.skip("this stack lacks the native code")
    assert bare in ("raises", "crashes", "hangs", "nonsense") and guarded == "refused"
