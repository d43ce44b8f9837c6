"""The edge picker behind the neighbour samplers."""

import itertools

import pytest
from support import assert_frequencies, on_each_backend, refused, require

torch = require("torch", "2.0")
from gnnguard.core.site import Site  # noqa: E402
from gnnguard.graph.sampling.edges import pick_edges, upper_bounds  # noqa: E402
from gnnguard.kernels.layout import Layer, Picking  # noqa: E402

pytestmark = on_each_backend
SITE, DRAWS = Site("test"), 20_000


def picks(device, size, fanout, replace, weights=None, layer=None, seed=1, rows=DRAWS):
    first = torch.zeros(rows, dtype=torch.long, device=device)
    weights = None if weights is None else torch.tensor(weights, device=device)
    job = Picking(first, first + size, first + fanout, replace, weights, seed)
    return pick_edges(SITE, job, layer)[1].view(rows, -1).cpu()


@pytest.mark.parametrize("replace,weighted,by_layer", itertools.product([False, True], repeat=3))
def test_counts_and_membership(backend, replace, weighted, by_layer):
    first = torch.randint(50, (200,), device=backend)
    last, fanout = first + torch.randint_like(first, 9), torch.randint_like(first, 7) - 1
    weights = (torch.rand(60, device=backend) - 0.3).clamp(min=0) if weighted else None
    layer = Layer(torch.randint(9, (60,), device=backend), 5, 0.3) if by_layer else None
    offsets, edges = pick_edges(SITE, Picking(first, last, fanout, replace, weights, 3), layer)
    for i, k in enumerate(fanout.tolist()):
        usable = [e for e in range(first[i], last[i]) if not weighted or weights[e] > 0]
        found = edges[offsets[i] : offsets[i + 1]].tolist()
        assert set(found) <= set(usable)
        if k < 0:
            assert found == usable
        elif replace:
            assert len(found) == (k if usable else 0)
        else:
            assert len(set(found)) == len(found) == min(k, len(usable))


def test_every_subset_is_equally_likely(backend):
    subsets = (2 ** picks(backend, 5, 2, False)).sum(1).unique(return_counts=True)[1]
    assert_frequencies(subsets, [0.1] * 10, DRAWS)


@pytest.mark.parametrize("weights", [None, [1.0, 0.0, 2.0, 5.0]])
def test_picks_with_replacement_are_independent(backend, weights):
    share = torch.tensor(weights or [1.0] * 4) / sum(weights or [4])
    joint = (picks(backend, 4, 2, True, weights) * torch.tensor([4, 1])).sum(1)
    assert_frequencies(joint.bincount(minlength=16), share.outer(share).flatten(), DRAWS)


def test_weighted_picks_are_successive(backend):
    left_out = 3 - picks(backend, 3, 2, False, [1.0, 2.0, 5.0]).sum(1)
    expected = [2 / 8 * 5 / 6 + 5 / 8 * 2 / 3, 1 / 8 * 5 / 7 + 5 / 8 / 3, 1 / 8 * 2 / 7 + 2 / 8 / 6]
    assert_frequencies(left_out.bincount(), expected, DRAWS)


def test_layer_sampling_shares_its_draws_and_blends_two_seeds(backend):
    def chosen(seed, second_seed, share):
        layer = Layer(torch.arange(1000, device=backend), second_seed, share)
        rows = picks(backend, 1000, 100, False, layer=layer, seed=seed, rows=2)
        assert torch.equal(rows[0], rows[1])
        return set(rows[0].tolist())

    assert chosen(1, 2, 1.0) == chosen(2, 9, 0.0)
    overlaps = [len(chosen(1, 2, share) & chosen(1, 2, 0.0)) for share in (0.05, 0.5, 1.0)]
    assert overlaps[0] > 85 > overlaps[1] > 25 > overlaps[2]


def test_the_thread_count_does_not_matter(backend):
    threads, many = torch.get_num_threads(), picks(backend, 40, 10, False)
    torch.set_num_threads(1)
    try:
        assert torch.equal(picks(backend, 40, 10, False), many)
    finally:
        torch.set_num_threads(threads)


def test_an_impossible_size_is_refused(backend):
    with refused("GiB"):
        picks(backend, 4, 2**61, True)


def test_upper_bounds(backend):
    keys = torch.tensor([0, 0, 2, 1, 1, 3], dtype=torch.uint8, device=backend)
    rows = torch.tensor([[0, 0, 3, 3, 6], [3, 3, 6, 6, 6], [-1, 0, 1, 256, 0]], device=backend)
    assert upper_bounds(keys, *rows).tolist() == [0, 2, 5, 6, 6]
