import pytest
from support import require

import gnnguard

torch = require("torch", "2.1")
from gnnguard import ops  # noqa: E402

X, T = torch.ones(3), torch.tensor


@pytest.mark.parametrize(
    "call,kind,value,is_index_error",
    [
        (lambda: ops.scatter(X, T([0, -2, 0])), "id out of range", -2, True),
        (lambda: ops.scatter(X, T([1, 2, 3]), dim_size=3), "apparently 1-based", 3, True),
        (lambda: ops.scatter(X, T([0, 0])), "wrong shape", [2], False),
        (lambda: ops.segment_csr(X, T([0.0, 3.0])), "wrong dtype", "torch.float32", False),
        (lambda: ops.segment_csr(X, T([0, 2, 1, 3])), "not sorted", 1, True),
        (lambda: ops.segment_csr(X, T([0, 4])), "out of range", 4, True),
        (lambda: ops.nearest(X * 1j, X), "wrong dtype", "torch.complex64", False),
        (lambda: ops.nearest(X / 0, X), "not finite", float("inf"), False),
        (lambda: ops.knn(X, X, -1), "bad value", -1, False),
    ],
)
def test_a_refusal_has_its_kind_and_value(call, kind, value, is_index_error):
    with pytest.raises(gnnguard.GuardError) as caught:
        call()
    error = caught.value
    assert (error.kind, error.value, isinstance(error, IndexError)) == (kind, value, is_index_error)
