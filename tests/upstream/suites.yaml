# Upstream's own test suites, and how their outcomes may differ under gnnguard.
# `nox -s upstream -- SUITE CHECKOUT` fails on any difference that is not listed here.
#
# `tests` are patterns of ids in pytest's JUnit form. An outcome is passed, failed or skipped.

pyg:
  library: torch_geometric
  arguments:
    - test
    - --ignore=test/distributed  # starts servers
  differences: []

dgl-common: &dgl
  library: dgl
  environment: {DGLBACKEND: pytorch, DGLTESTDEV: cpu, PYTHONPATH: tests}
  # On a current torch DGL does not import at all, so its "bare" run keeps these and nothing else.
  needed_to_import: [dgl.graphbolt_library, dgl.sparse_library, dgl.torchdata]
  arguments: [tests/python/common]
  differences: []

dgl-pytorch:
  <<: *dgl
  arguments:
    - tests/python/pytorch
    # These start servers in processes of their own.
    - --ignore=tests/python/pytorch/distributed
    - --deselect=tests/python/pytorch/optim/test_optim.py::test_multiprocess
    - --deselect=tests/python/pytorch/nn/test_sparse_emb.py::test_multiprocess
    - --deselect=tests/python/pytorch/graphbolt/test_item_sampler.py::test_DistributedItemSampler
  differences: []
