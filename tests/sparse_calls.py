"""Seeded matrices, and one call of each function of torch_sparse. `lib` is either package."""

import random

import torch


class Case:
    def __init__(self, lib, seed, device="cpu"):
        self.lib, self.device = lib, device
        self.rng, self.generator = random.Random(seed), torch.Generator().manual_seed(seed)
        self.leaves = []

    def pick(self, *options):
        return self.rng.choice(options)

    def ids(self, limit, count):
        return torch.randint(limit, (count,), generator=self.generator).to(self.device)

    def floats(self, *shape):
        values = torch.rand(shape, generator=self.generator) + 0.1
        self.leaves.append(values.to(self.device).requires_grad_())
        return self.leaves[-1] * 1

    def size(self):
        return self.pick(1, 2, 5, 9, 40)  # 40 by 40 is enough for the packed sort

    def entries(self, rows, cols, repeats=False):
        count = max(int(rows * cols * self.pick(0.1, 0.5, 0.9)), 1)
        places = torch.randperm(rows * cols, generator=self.generator)[:count].to(self.device)
        places = torch.cat([places, places[: count // 2]]) if repeats else places
        return torch.stack([places.div(cols, rounding_mode="floor"), places % cols])

    def matrix(self, sizes=None, values=(None, (), (3,)), repeats=False, square=False):
        rows, cols = sizes or ([self.size()] * 2 if square else (self.size(), self.size()))
        index, shape = self.entries(rows, cols, repeats), self.pick(*values)
        value = None if shape is None else self.floats(index.size(1), *shape)
        matrix = self.lib.SparseTensor.from_edge_index(index, value, (rows, cols))
        return matrix.fill_cache_() if self.pick(True, False) else matrix

    def scalars(self, sizes=None):
        return self.matrix(sizes, values=(None, ()))

    def pair(self, rows, cols, repeats=False):
        index = self.entries(rows, cols, repeats)
        return index, self.floats(index.size(1))

    def mask(self, count):
        return torch.cat([self.ids(2, count - 1), self.ids(1, 1) + 1]).bool()


def on(make, call):
    return lambda case: call(case, make(case))


def scaled(name):
    def call(case):
        a = case.scalars()
        return getattr(a, name)(case.floats(*case.pick((a.size(0), 1), (1, a.size(1)))))

    return call


def per_entry(name):
    return on(Case.scalars, lambda c, a: getattr(a, name)(c.floats(a.nnz()), "coo"))


def product(reduce):
    def call(case):
        a = case.scalars()
        other = case.floats(*case.pick((), (), (2,), (2, 3)), a.size(1), case.pick(1, 3, 70))
        return case.lib.matmul(a, other, reduce)

    return call


def reduced(name):
    def call(case):
        a = case.matrix()
        return getattr(a, name)(case.pick(None, *range(-a.dim(), a.dim())))

    return call


def selected(select):
    def call(case):
        a = case.matrix()
        dim = case.pick(*range(a.dim()))
        return select(case, a, dim, a.size(dim))

    return call


def joined(dim):
    def call(case):
        values = [case.pick(None, (), (2,))]
        return case.lib.cat([case.matrix(values=values) for _ in range(3)], dim)

    return call


def offset(case, a):
    return case.pick(0, 0, 1 - a.size(0), a.size(1) - 1, a.size(1) // 2)


def summary(case):
    a = case.matrix(square=case.pick(True, False))
    names = "sizes nnz numel density sparsity avg_row_length avg_col_length bandwidth is_quadratic"
    names += " is_symmetric is_coalesced has_value dim dtype requires_grad is_floating_point"
    return [getattr(a, name)() for name in names.split()], a.bandwidth_proportion(1)


def unjoined(case):
    first, second = case.matrix(values=[()]), case.matrix(values=[()])
    both = case.lib.cat([first, second], (0, 1))
    return both.__narrow_diag__(first.sparse_sizes(), second.sparse_sizes())


def square(case):
    return case.matrix(square=True)


REDUCTIONS = ("sum", "mean", "min", "max")
CALLS = {
    "layouts": on(Case.matrix, lambda c, a: (a.coo(), a.csr(), a.csc(), a.storage.csc2csr())),
    "summary": summary,
    "to_dense": on(Case.matrix, lambda c, a: a.to_dense()),
    "from_dense": on(Case.matrix, lambda c, a: c.lib.SparseTensor.from_dense(a.to_dense())),
    "eye": lambda c: c.lib.SparseTensor.eye(c.size(), c.size(), device=c.device, fill_cache=True),
    "t": on(Case.matrix, lambda c, a: a.t()),
    "coalesce": lambda c: c.matrix(repeats=True).coalesce(c.pick("sum", "mean", "min", "max")),
    "to_symmetric": on(Case.matrix, lambda c, a: a.to_symmetric(c.pick("sum", "mean"))),
    "set_value": on(Case.matrix, lambda c, a: a.set_value(c.floats(a.nnz()), c.pick("csr", "csc"))),
    "fill_value": on(Case.matrix, lambda c, a: a.fill_value(2.0).half().long()),
    "resize": on(Case.matrix, lambda c, a: a.sparse_resize((a.size(0) + 2, a.size(1) + 1))),
    "reshape": on(Case.matrix, lambda c, a: a.sparse_reshape(-1, a.size(0))),
    "index_select": selected(lambda c, a, dim, n: a.index_select(dim, c.ids(n, c.size()))),
    "masked_select": selected(lambda c, a, dim, n: a.masked_select(dim, c.mask(n))),
    "narrow": selected(lambda c, a, dim, n: a.narrow(dim, n // 3, n // 2)),
    "select": selected(lambda c, a, dim, n: a.select(dim, c.pick(0, -1))),
    "brackets": on(Case.matrix, lambda c, a: a[c.ids(a.size(0), 4), -1:][1:, ...]),
    "index_select_nnz": on(
        Case.matrix, lambda c, a: a.index_select_nnz(c.mask(a.nnz()).nonzero()[:, 0], "coo")
    ),
    "masked_select_nnz": on(
        Case.matrix, lambda c, a: a.masked_select_nnz(c.mask(a.nnz()), c.pick("coo", "csc"))
    ),
    "permute": on(
        square, lambda c, a: a.permute(c.ids(99999, a.size(0)).cpu().argsort().to(c.device))
    ),
    "remove_diag": on(Case.matrix, lambda c, a: a.remove_diag(offset(c, a))),
    "set_diag": on(Case.scalars, lambda c, a: a.set_diag(None, offset(c, a))),
    "fill_diag": on(Case.matrix, lambda c, a: a.fill_diag(7.0, offset(c, a))),
    "get_diag": on(Case.matrix, lambda c, a: a.get_diag()),
    **{name: scaled(name) for name in ("add", "add_", "mul", "mul_")},
    **{name: per_entry(name) for name in ("add_nnz", "add_nnz_", "mul_nnz", "mul_nnz_")},
    "add_sparse": lambda c: c.scalars() + c.scalars(),
    "mul_sparse": lambda c: c.matrix((9, 7), [()]) * c.matrix((8, 9), [()]),
    **{name: reduced(name) for name in REDUCTIONS},
    **{f"matmul_{name}": product(name) for name in REDUCTIONS},
    "matmul_sparse": on(Case.scalars, lambda c, a: (a @ c.scalars((a.size(1), 6))).detach()),
    **{f"cat_{dim}": joined(dim) for dim in (0, 1, (0, 1))},
    "narrow_diag": unjoined,
    "sample_adj": on(square, lambda c, a: a.sample_adj(c.mask(a.size(0)).nonzero()[:, 0], -1)),
    "saint_subgraph": on(square, lambda c, a: a.saint_subgraph(c.mask(a.size(0)).nonzero()[:, 0])),
    "pair_coalesce": lambda c: c.lib.coalesce(*c.pair(40, 30, True), 40, 30, c.pick("add", "max")),
    "pair_transpose": lambda c: c.lib.transpose(*c.pair(4, 7, True), 4, 7),
    "pair_spadd": lambda c: c.lib.spadd(*c.pair(4, 7), *c.pair(4, 7), 4, 7),
    "pair_spmm": lambda c: c.lib.spmm(*c.pair(4, 7, True), 4, 7, c.floats(2, 7, 3)),
    "pair_eye": lambda c: c.lib.eye(c.size(), device=c.device),
}


def flattened(result):
    """Its tensors and numbers. A matrix also gives each layout, so a wrong cache shows."""
    if isinstance(result, (list, tuple)):
        return [leaf for item in result for leaf in flattened(item)]
    if type(result).__name__ == "SparseTensor":
        counts = result.storage.rowcount(), result.storage.colcount()
        return flattened([result.sizes(), result.coo(), result.csr(), result.csc(), counts])
    return [result]


def outcome(lib, name, seed, device="cpu"):
    """The call's results and its gradients."""
    case = Case(lib, seed, device)
    results = flattened(CALLS[name](case))
    losses = [(r * r).sum() for r in results if torch.is_tensor(r) and r.requires_grad]
    if losses:
        sum(losses).backward()
    found = [*results, *(leaf.grad for leaf in case.leaves)]
    return [r.detach().cpu() if torch.is_tensor(r) else r for r in found]


def assert_alike(found, expected):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected):
        if torch.is_tensor(theirs):
            torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
        else:
            assert ours == theirs
