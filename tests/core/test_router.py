import pytest
from support import refused

import gnnguard
from gnnguard.core import site
from gnnguard.core.router import no_fault, route

SITE = site.Site("op", "pyg.nearest")


@pytest.fixture(autouse=True)
def no_reasons_yet():
    site.reasons.clear()


def raising(error):
    def call():
        raise error

    return call


def test_upstream_runs_unless_there_is_a_reason():
    assert route(SITE, no_fault, lambda: "theirs", lambda: "ours") == "theirs" and not site.reasons
    assert route(SITE, lambda: "it is wrong", lambda: "theirs", lambda: "ours") == "ours"
    gnnguard.enable(kernels="always")
    assert route(SITE, no_fault, lambda: "theirs", lambda: "ours") == "ours"
    assert route(SITE, no_fault, lambda: "theirs", lambda: "ours", None, False) == "theirs"
    assert site.reasons == {("op", "it is wrong"): 1, ("op", 'kernels="always" is set'): 1}


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("CUDA error: an illegal memory access was encountered"),
        RuntimeError("CUDA out of memory. Input mismatch"),
        RuntimeError("a hook of the user's failed"),
        TypeError("unsupported operand type(s)"),
        AssertionError("of the user's"),
        AttributeError("'Model' object has no attribute 'k'"),
        KeyError("expected scalar type"),
        MemoryError(),
    ],
    ids=repr,
)
def test_only_an_error_that_declines_the_input_is_answered(error):
    declines = pytest.importorskip("gnnguard.patches.declines")
    with pytest.raises(type(error)) as caught:
        route(SITE, no_fault, raising(error), lambda: "ours", declines.by_extension)
    assert caught.value is error and not site.reasons
    decline = raising(RuntimeError("expected scalar type Float but found Double"))
    assert route(SITE, no_fault, decline, lambda: "ours", declines.by_extension) == "ours"
    assert list(site.reasons) == [("op", "upstream needs another dtype")]


def test_a_refusal_inside_upstream_is_no_decline():
    def upstream():
        SITE.refuse("x is bad", "Mend it", kind="bad value", value=3)

    with refused("x is bad") as caught:
        route(SITE, no_fault, upstream, lambda: "ours", lambda error: "any")
    assert (caught.value.kind, caught.value.value) == ("bad value", 3)
