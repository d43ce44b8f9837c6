"""gnnguard's dgl.sparse against dense matrices."""

import pytest
import torch
from support import refused, require

require("dgl", "1.1.3")
sparse = require("dgl.sparse")
if isinstance(sparse.identity((1, 1)).c_sparse_matrix, torch.ScriptObject):
    pytest.skip("the native library is in use", allow_module_level=True)

INDICES = torch.tensor([[2, 0, 2, 3, 0, 2], [1, 0, 0, 1, 2, 1]])  # unsorted, with one duplicate


def matrix(values):
    return sparse.spmatrix(INDICES[:, : len(values)].to(values.device), values, (5, 3))


def dense(values):
    if isinstance(values, torch.Tensor):
        values = matrix(values)
    blank = values.val.new_zeros(*values.shape, *values.val.shape[1:])
    return blank.index_put((values.row.long(), values.col.long()), values.val, accumulate=True)


def reduced(values, name, dim):
    groups = INDICES[1 - dim]
    parts = [values[groups == i] for i in range((5, 3)[1 - dim])]
    return torch.stack([getattr(part, name)(0) if len(part) else part.sum(0) for part in parts])


# Name -> shapes of the inputs, the sparse computation, and the dense one.
CASES = {
    "spmm": ([(6,), (3, 4)], lambda v, x: matrix(v) @ x, lambda v, x: dense(v) @ x),
    "spmv": ([(6,), (5,)], lambda v, x: matrix(v).T @ x, lambda v, x: dense(v).T @ x),
    "empty": ([(0,), (3, 2)], lambda v, x: matrix(v) @ x, lambda v, x: dense(v) @ x),
    "bspmm": (
        [(6, 2), (3, 4, 2)],
        lambda v, x: sparse.bspmm(matrix(v), x),
        lambda v, x: torch.einsum("ijb,jkb->ikb", dense(v), x),
    ),
    "sddmm": (
        [(6,), (5, 2), (2, 3)],
        lambda v, a, b: dense(sparse.sddmm(matrix(v), a, b)),
        lambda v, a, b: dense(v) * (a @ b),
    ),
    "spspmm": (
        [(5,), (4,)],
        lambda v, w: dense(matrix(v) @ matrix(w).T),
        lambda v, w: dense(v) @ dense(w).T,
    ),
    "diagonal": (
        [(5,), (6,)],
        lambda d, v: dense(sparse.diag(d) @ matrix(v)),
        lambda d, v: d.diag() @ dense(v),
    ),
    "add": (
        [(6,), (3,)],
        lambda v, w: dense(matrix(v) + matrix(w)),
        lambda v, w: dense(v) + dense(w),
    ),
    "mul": (
        [(5,), (3,)],
        lambda v, w: dense(matrix(v) * matrix(w)),
        lambda v, w: dense(v) * dense(w),
    ),
    "div": (
        [(5,), (5,)],
        lambda v, w: dense(matrix(v) / matrix(w).coalesce()),
        lambda v, w: dense(v / w),
    ),
    "select": (
        [(6,)],
        lambda v: dense(matrix(v).index_select(1, INDICES[1].to(v.device))),
        lambda v: dense(v)[:, INDICES[1]],
    ),
    "softmax": (
        [(6, 2)],
        lambda v: matrix(v).softmax().val,
        lambda v: v.exp() / reduced(v.exp(), "sum", 1)[INDICES[0]],
    ),
    "smax": ([(6, 2)], lambda v: matrix(v).smax(1), lambda v: reduced(v, "amax", 1)),
    "smean": ([(6,)], lambda v: matrix(v).smean(0), lambda v: reduced(v, "mean", 0)),
}


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients(device, case):
    if device.type == "mps":
        pytest.skip("gradcheck needs float64")
    if case == "select":
        require("dgl", "2.0")
    shapes, ours, oracle = CASES[case]
    inputs = [
        (torch.rand(shape, dtype=torch.float64, device=device) + 1).requires_grad_()
        for shape in shapes
    ]
    torch.testing.assert_close(ours(*inputs), oracle(*inputs))
    assert torch.autograd.gradcheck(ours, inputs, nondet_tol=1e-9)
    assert torch.autograd.gradgradcheck(ours, inputs, nondet_tol=1e-9)


def test_the_gradient_of_a_long_softmax_in_bfloat16():
    ids = torch.stack([torch.zeros(2000, dtype=torch.long), torch.arange(2000)])
    logits, slopes = torch.randn(2000).bfloat16().requires_grad_(), torch.rand(2000).bfloat16()
    found = torch.autograd.grad(sparse.spmatrix(ids, logits).softmax().val, logits, slopes)
    expected = torch.autograd.grad(logits.float().softmax(0), logits, slopes.float())
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=0.02)


def test_compressed_forms_sampling_and_compaction():
    require("dgl", "2.0")
    values = torch.tensor([1.0, 2.0, 0.0, 4.0, 5.0, 6.0])
    ptr, rows, order = matrix(values).csc()
    assert torch.equal(dense(sparse.from_csc(ptr, rows, values[order], (5, 3))), dense(values))
    assert sorted(matrix(values).sample(0, 5, torch.tensor([2]), bias=True).val.tolist()) == [1, 6]
    compacted, kept = matrix(values).compact(0, torch.tensor([3, 1]))
    assert kept.tolist() == [3, 1, 0, 2] and torch.equal(dense(compacted), dense(values)[kept])


def test_errors():
    with refused(r"indices\[0\]\[0\] is 2"):
        sparse.spmatrix(INDICES, shape=(2, 3))
    with refused("Invalid input shapes"):
        matrix(torch.ones(6)) @ torch.ones(4, 1)


def test_extremes_of_integer_values():
    matrix = sparse.spmatrix(torch.tensor([[0, 0], [0, 1]]), torch.tensor([-3, -1]), (2, 2))
    assert matrix.smax(1).tolist() == [-1, 0] and matrix.smin(1).tolist() == [-3, 0]


def test_only_a_form_that_was_given_has_no_order():
    rows = sparse.from_csr(torch.tensor([0, 1, 2]), torch.tensor([0, 1]))
    assert rows.csr()[2] is None and sparse.identity((2, 2)).csc()[2] is None
    assert rows.csc()[2].tolist() == sparse.spmatrix(rows.indices()).csr()[2].tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_each_way_to_the_gradient_of_a_product_of_two_matrices(dtype):
    def loss(values):
        return (matrix(values) @ matrix(values).T).val.abs().sum()

    values = torch.randn(5, dtype=dtype, requires_grad=True)
    (expected,) = torch.autograd.grad(loss(values), values)
    (recorded,) = torch.autograd.grad(loss(values), values, create_graph=True)
    torch.testing.assert_close([recorded, torch.func.grad(loss)(values)], [expected] * 2)
