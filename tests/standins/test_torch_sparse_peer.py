"""The stand-in for torch_sparse beside the real package."""

import inspect
import pickle

import pytest
from support import bare, require, run_code, search_path, write

from gnnguard.core.hooks import is_installed

torch = require("torch", "2.1")
if not is_installed("torch_sparse"):
    pytest.skip("needs the real torch_sparse", allow_module_level=True)
import torch_sparse as real  # noqa: E402
from sparse_calls import CALLS, Case, assert_alike, flattened, outcome  # noqa: E402

from gnnguard.standins import torch_sparse as ours  # noqa: E402


@pytest.mark.parametrize("name", CALLS)
def test_results_and_gradients_agree(name):
    for seed in range(20):
        assert_alike(outcome(ours, name, seed), outcome(real, name, seed))


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.long])
def test_products_agree_to_the_bit(reduce, dtype):
    x = (torch.randn(40, 33) * 9).to(dtype)
    found, expected = (
        Case(lib, 1).matrix((40, 40), [None]).matmul(x, reduce) for lib in (ours, real)
    )
    assert torch.equal(found, expected)


@pytest.mark.parametrize("name", ["SparseTensor", "SparseStorage", None])
def test_it_has_every_name_and_parameter(name):
    theirs, mine = (getattr(lib, name) if name else lib for lib in (real, ours))
    for member in [n for n in dir(theirs) if n[0] != "_"] if name else real.__all__[2:-1]:
        wanted, found = (
            list(inspect.signature(getattr(owner, member)).parameters) for owner in (theirs, mine)
        )
        skipped = bool(name and wanted[:1] in (["self"], ["src"]))
        assert member == "to" or found[skipped : len(wanted)] == wanted[skipped:], member


def test_it_prints_alike():
    for seed in range(5):
        assert repr(Case(ours, seed).matrix().detach()) == repr(Case(real, seed).matrix().detach())


@pytest.mark.parametrize(
    "name,arguments",
    [
        ("ind2ptr", lambda a: (a.storage.row(), 9)),
        ("ptr2ind", lambda a: (a.storage.rowptr(), a.nnz())),
        ("non_diag_mask", lambda a: (*a.remove_diag(2).coo()[:2], 9, 9, 2)),
        ("spmm_max", lambda a: (*a.csr(), torch.arange(18.0).view(9, 2).sin())),
        ("spmm_sum", lambda a: (None, *a.csr(), None, None, torch.ones(9, 2))),
        ("spmm_mean", lambda a: (None, *a.csr(), None, None, None, torch.ones(9, 2))),
        ("relabel", lambda a: (a.storage.col(), torch.tensor([4, 2]))),
        ("relabel_one_hop", lambda a: (*a.csr(), torch.tensor([4, 2]), False)),
        ("ego_k_hop_sample_adj", lambda a: (*a.csr()[:2], torch.tensor([4, 2, 4]), 2, 99, True)),
        ("neighbor_sample", lambda a: (*a.csr()[:2], torch.tensor([4, 2]), [-1, -1], False, True)),
    ],
)
def test_the_ops_agree(name, arguments):
    for seed in range(8):
        given = arguments(Case(real, seed).matrix((9, 9), [()]).detach())
        expected = getattr(torch.ops.torch_sparse, name)(*given)
        assert_alike(flattened(ours.OPS[name](*given)), flattened(expected))


def test_it_takes_the_place_of_a_broken_build_and_pickles_pass_both_ways(tmp_path):
    write(
        tmp_path / "torch_sparse.py", "raise OSError('_version_cpu.so: undefined symbol: _ZN3c10')"
    )
    matrix = Case(real, 3).matrix((5, 9), [()]).detach().fill_cache_()
    (tmp_path / "real.pkl").write_bytes(pickle.dumps(matrix))
    code = """
        import gnnguard, pickle, torch_sparse
        matrix = pickle.load(open("real.pkl", "rb"))
        pickle.dump(matrix.t(), open("ours.pkl", "wb"))
    """
    errors = run_code(code, cwd=tmp_path, PYTHONPATH=search_path(tmp_path)).stderr
    assert "torch_sparse is installed but cannot be loaded" in errors
    back = pickle.loads((tmp_path / "ours.pkl").read_bytes())
    assert type(back) is real.SparseTensor and back == matrix.t()
    assert vars(back.storage).keys() == vars(matrix.storage).keys()


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_the_real_products_have_second_derivatives(reduce, weighted, batch):
    require("torch_sparse", "0.6.16")
    row, col = torch.tensor([[0, 0, 2, 2, 2], [0, 1, 0, 2, 3]])

    def product(x, value=None):
        return real.SparseTensor(row, None, col, value, (3, 4)).matmul(x, reduce)

    shapes = [(*batch, 4, 2), (5,)][: 1 + weighted]
    inputs = [torch.rand(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(product, inputs)
    assert torch.autograd.gradgradcheck(product, inputs)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_real_products_add_long_rows_and_columns(dtype):
    require("torch_sparse", "0.6.16")
    hub = real.SparseTensor(row=torch.zeros(4096, dtype=torch.long), col=torch.arange(4096))
    ones, x = torch.ones(4096, 1, dtype=dtype), torch.ones(1, 1, dtype=dtype, requires_grad=True)
    assert ((hub @ ones).item(), hub.matmul(ones, "mean").item()) == (4096, 1)
    assert torch.autograd.grad(hub.t() @ x, x, ones)[0].item() == 4096
    weight = torch.ones(1, requires_grad=True)
    out = real.SparseTensor.eye(1).set_value(weight, "coo") @ ones.t()
    assert torch.autograd.grad(out, weight, ones.t())[0].item() == 4096


def test_long_columns_leave_the_real_forward_pass_alone():
    matrix = real.SparseTensor.from_dense(torch.rand(100, 10))
    x = torch.randn(10, 4).bfloat16().requires_grad_()
    assert torch.equal(matrix @ x, bare(lambda: matrix @ x))


def test_the_real_products_save_nothing_that_upstream_does_not(recwarn):
    with torch.inference_mode():
        weights = torch.ones(2, dtype=torch.float64)
    eye, x = real.SparseTensor.eye(2, has_value=False), torch.ones(2, 1, requires_grad=True)
    assert torch.autograd.grad((eye.set_value(weights, "coo") @ x).sum(), x)[0].sum() == 2
    pickle.dumps(eye.matmul(x, "max"))
    assert not [each for each in recwarn if "hook" in str(each.message)]


def test_a_real_half_product_trains_after_inference():
    matrix = real.SparseTensor(torch.arange(2), torch.arange(3), torch.arange(2))
    x = torch.ones(2, 1, dtype=torch.bfloat16)
    with torch.inference_mode():
        matrix.matmul(x, "mean")
    out = matrix.matmul(x.requires_grad_(), "mean")
    assert torch.autograd.grad(out.sum(), x)[0].tolist() == [[1], [1]]


@pytest.mark.parametrize("reduce", ["min", "max"])
def test_a_residual_beside_a_real_extreme_keeps_its_gradient(reduce):
    require("torch_sparse", "0.6.16")
    matrix = real.SparseTensor(torch.tensor([0]), None, torch.tensor([1]), None, (2, 2))

    def gradient():
        x = torch.ones(2, 1, requires_grad=True)
        residual = x * 1
        return torch.autograd.grad(residual + matrix.matmul(x, reduce), x, torch.ones(2, 1))[0]

    assert gradient().tolist() == [[1], [2]] != bare(gradient).tolist()
