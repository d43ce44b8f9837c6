# Upstream's own test suites, and how their outcomes may differ under gnnguard.
# `nox -s upstream -- SUITE CHECKOUT` fails on any difference that is not listed here.
#
# `tests` are patterns of ids in pytest's JUnit form. An outcome is passed, failed or skipped.
# An entry with `kernels` holds only under that setting, which `--kernels` chooses.

pyg:
  library: torch_geometric
  arguments:
    - test
    - --ignore=test/distributed  # starts servers
  differences:
    - bare: passed
      guarded: failed
      tests: ["*.test_decorators::test_enable_extensions"]
      reason: >-
        It expects PyG to use any torch_scatter that imports. Beside the stand-in PyG keeps its own
        reductions, so that results stay the same
    - bare: passed
      guarded: failed
      tests: ["*.test_softmax::test_softmax_dim", "*::test_attentional_aggregation[[]3]"]
      reason: They expect an ImportError where gnnguard gives the result
    - bare: passed
      guarded: failed
      kernels: always
      tests: ["*::test_add_random_edge"]
      reason: It pins the random stream of upstream's negative sampler, which this setting replaces
    - bare: skipped
      guarded: failed
      tests: ["*::test_pyg_lib_and_torch_sparse_h*_equality"]
      reason: They call pyg-lib's own sampler op, to compare the two extensions
    - bare: skipped
      guarded: failed
      tests: ["*::test_multithreading_neighbor_loader"]
      reason: It asks for two threads, and the suite runs on one
    - bare: skipped
      guarded: passed
      tests: ["*"]
      reason: They need an extension, or DGL, which on this torch imports only with gnnguard
    - &ibmb
      bare: absent
      guarded: skipped
      tests: ["*.test_ibmb_loader::*"]
      reason: They need python_tsp, and have parameters only beside a torch_sparse
    - {<<: *ibmb, bare: skipped, guarded: absent}

dgl-common: &dgl
  library: dgl
  environment: {DGLBACKEND: pytorch, DGLTESTDEV: cpu, PYTHONPATH: tests}
  # On a current torch DGL does not import at all, so its "bare" run keeps these and nothing else.
  needed_to_import: [dgl.graphbolt_library, dgl.sparse_library, dgl.torchdata]
  arguments:
    - tests/python/common
    - --ignore=tests/python/common/data/data/test_heterophilous_graphs.py  # downloads its data
  differences:
    - bare: failed
      guarded: passed
      tests: ["*.test_heterograph::test_create[[]*"]
      reason: dgl.converters reads NetworkX's edge ids under NumPy 2.4

dgl-pytorch:
  <<: *dgl
  arguments:
    - tests/python/pytorch
    # These start servers in processes of their own.
    - --ignore=tests/python/pytorch/distributed
    - --deselect=tests/python/pytorch/dataloading/test_dataloader.py::test_ddp
    - --deselect=tests/python/pytorch/optim/test_optim.py::test_multiprocess
    - --deselect=tests/python/pytorch/nn/test_sparse_emb.py::test_multiprocess
    - --deselect=tests/python/pytorch/graphbolt/test_item_sampler.py::test_DistributedItemSampler
  differences:
    - bare: failed
      guarded: passed
      tests: ["*.test_fused_csc_sampling_graph::test_load_save_h*"]
      reason: dgl.safe_loading lets torch.load read a GraphBolt graph
    - bare: failed
      guarded: passed
      tests: ["*.test_ondisk_dataset::test_OnDiskDataset_*"]
      reason: >-
        They load such a graph too, and dgl.graphbolt_structure copes with pandas' read-only arrays
    - bare: failed
      guarded: passed
      tests: ["*.test_nn::test_*subgraphx[[]*"]
      reason: dgl.datasets lets SubgraphX run on NumPy 2.4

# Without a GPU this runs on the simulated one. It has no bare run, so it lists each failure.
dgl-gpu:
  library: dgl
  environment: {DGLBACKEND: pytorch, DGLTESTDEV: gpu, PYTHONPATH: tests}
  arguments:
    - tests/python/common
    - --ignore=tests/python/common/data  # datasets stay on the host
    - tests/python/pytorch/nn
    - tests/python/pytorch/geometry
    - tests/python/pytorch/mpops
    - tests/python/pytorch/sparse
    - --deselect=tests/python/pytorch/nn/test_sparse_emb.py::test_multiprocess  # starts servers
  least_share: 0.98
  failures:
    - tests: ["*::test_gpu_cache[[]*", "*::test_get_node_partition_from_book[[]*"]
      reason: GPU caches and partitions across GPUs are left out
    - tests: ["*::test_pin_memory[[]*", "*::test_pin_memory_[[]*", "*::test_pickling_is_pinned[[]*"]
      reason: >-
        Pinning only marks a graph. torch does not see the mark, another format keeps it, and a
        pickle drops it
    - tests: ["*::test_pin_unpin", "*::test_filter_multistream[[]*", "*::test_dlpack"]
      reason: They need pinned memory, a stream or a device pointer, which the simulator lacks
    - tests: ["*::test_global_uniform_negative_sampling[[]*", "*::test_bfs[[]*"]
      reason: They call functions that NumPy and NetworkX have removed, and fail on the CPU too
    - tests: ["*::test_heterosubgraphx[[]*"]
      reason: DGL writes to a tensor on the host through ids on the device, which the simulator refuses
