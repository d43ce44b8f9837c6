# Which patch applies where, and the upstream stacks that CI builds.
# docs/architecture.md explains the keys.

tested:
  torch: "2.13.0"
  torch_geometric: "2.8.1"
  torch_cluster: "1.6.3"
  torch_scatter: "2.1.2"
  torch_sparse: "0.6.18"
  torch_spline_conv: "1.2.2"
  dgl: "2.3.0"

# The releases on which CI compiles a back end's kernels. With another, plain torch does the work.
kernels:
  cuda: {triton: ">=2.3.1,<3.10"}

# The calling conventions of the stand-ins, by the release that brought them. The first that fits runs.
adapters:
  graphbolt:
    "2.4": {dgl: ">=2.4"}
    "2.3": {dgl: ">=2.3"}
    "2.2": {dgl: ">=2.2"}
    "2.1": {dgl: ">=2.1"}
    "2.0": {}
  pyg_lib:
    "0.4": {torch_geometric: ">=2.5"}
    "0.3": {torch_geometric: ">=2.4"}
    "0.2": {}

# Patches apply in this order, and a later one wraps an earlier one: guards follow their fixes.
patches:
  pyg.edge_conv_no_edges:
    kind: fix
    summary: EdgeConv without edges gives zeros and zero gradients
    symptom: >-
      "cannot reshape tensor of 0 elements", "arguments are located on different GPUs", or NaN in
      BatchNorm's statistics
    link: https://github.com/pyg-team/pytorch_geometric/issues/629
    after: torch_geometric.nn
    when: {torch_geometric: ">=1.3.0"}
    cases:
      empty_launch: &empty_launch {torch: "<1.11", devices: [cuda]}
      spoils_state: {torch: "<1.8"}
      loses_rows: {torch_geometric: "<2.1"}
      pair_is_source_then_target: {torch_geometric: ">=1.6.0,<2.0.4"}
    differs:
      old torch: No edges before torch 1.8 or PyG 2.1, which spoil the statistics or lose the rows
    fails_on: [torch1.1, torch1.8, torch1.10, torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  scatter.stand_in:
    kind: provide
    summary: torch_scatter imports and works without being compiled
    symptom: >-
      "No module named 'torch_scatter'", or "undefined symbol" in _version_cpu.so
    link: https://github.com/rusty1s/pytorch_scatter#installation
    after: torch_scatter
    stands_in: true
    when: {torch: ">=1.13"}
    fails_on: [torch2.3-dgl2.2, pip-pyg2.7, pip, pip-floors, python3.14]

  scatter.gradients:
    kind: fix
    summary: torch_scatter's gradients are right to any order, and so is its `out`
    symptom: >-
      Wrong gradients of forces, random gradients for rows outside `indptr`, or NaN from scatter_std
    link: https://github.com/rusty1s/pytorch_scatter/blob/master/csrc/segment_csr.cpp
    after: torch_scatter
    when: {torch: ">=1.8", torch_scatter: ">=2.0.8"}
    cases:
      has_scatter_reduce: {torch: ">=1.13"}
    differs:
      second derivative: A derivative of the gradient of a segment's sum or mean, or of a gather
      outside: Rows outside the pointers, which upstream leaves uninitialised
      out: >-
        An `out` that is strided or needs a gradient, or that a `segment_*_coo` function on the CPU
        reads in the wrong place
      degenerate: >-
        On the CPU, the gradient of a factor of 0 or of a standard deviation of 0; the extreme of a
        segment that is all masked or NaN, which is 0, and its gradient
    fails_on: [torch1.8, torch1.10, torch2.1, torch2.3, torch2.7]

  scatter.reductions:
    kind: fix
    summary: torch_scatter checks ids and pointers, and keeps an infinite logsumexp
    symptom: A crash on an id out of range, or 0 as the logsumexp of -inf
    link: https://github.com/rusty1s/pytorch_scatter/blob/master/csrc/cpu/scatter_cpu.cpp
    after: torch_scatter
    when: {torch: ">=1.8", torch_scatter: ">=2.0.8"}
    cases:
      has_scatter_reduce: {torch: ">=1.13"}
    differs:
      bad ids: An id or pointer out of range, or pointers that fall (refused)
      unsorted: An unsorted index in a `segment_*_coo` function
      infinite logsumexp: A logsumexp that is infinite, for which upstream gives 0
      no items: No items at all in a product, a gather or a `segment_*_coo` function
    fails_on: [torch1.8, torch1.10, torch2.1, torch2.3, torch2.7]

  cluster.stand_in:
    kind: provide
    summary: torch_cluster imports and works without being compiled
    symptom: >-
      "No module named 'torch_cluster'", or "undefined symbol" in _version_cpu.so
    link: https://github.com/rusty1s/pytorch_cluster#installation
    after: torch_cluster
    stands_in: true
    when: {torch: ">=1.8"}
    fails_on: [torch1.8, torch2.3-dgl2.2, pip-pyg2.7, pip, pip-floors, python3.14]

  sparse.stand_in:
    kind: provide
    summary: torch_sparse imports and works without being compiled
    symptom: >-
      "No module named 'torch_sparse'", or "undefined symbol" in _version_cpu.so
    link: https://github.com/rusty1s/pytorch_sparse#installation
    after: torch_sparse
    stands_in: true
    when: {torch: ">=1.13"}
    fails_on: [torch2.3-dgl2.2, pip-pyg2.7, pip, pip-floors, python3.14]

  sparse.samplers:
    kind: fix
    summary: The real torch_sparse's samplers draw every neighbour equally often
    symptom: >-
      NeighborLoader, ShaDowKHopSampler or sample_adj never draws the second of two neighbours
    link: https://github.com/rusty1s/pytorch_sparse/blob/0.6.18/csrc/cpu/sample_cpu.cpp
    after: torch_sparse
    when: {torch: ">=1.13", torch_sparse: ">=0.6.16"}
    differs:
      biased: A graph in which a node has more neighbours than are drawn without replacement
      empty row: A row without entries in `sample`, which gets its own id
    fails_on: [torch2.1, torch2.3, torch2.7]

  sparse.products:
    kind: fix
    summary: >-
      The real torch_sparse's products have right derivatives, and add long rows in float32
    symptom: >-
      A gradient penalty or a loss on forces that gives wrong gradients or none, or 1,000 ones that
      add up to 256
    link: https://github.com/rusty1s/pytorch_sparse/blob/0.6.18/csrc/spmm.cpp
    after: torch_sparse
    when: {torch: ">=1.13", torch_sparse: ">=0.6.16"}
    differs:
      second: A second derivative through a sum or a mean
      shared: The gradient of another branch beside a `max` or `min` with empty rows and no values
      half: On the CPU, a sum of over 64 terms in bfloat16 or 512 in float16, forward or backward
    fails_on: [torch2.1, torch2.3, torch2.7]

  spline.stand_in:
    kind: provide
    summary: torch_spline_conv imports and works without being compiled
    symptom: >-
      "No module named 'torch_spline_conv'", or "undefined symbol" in _version_cpu.so
    link: https://github.com/rusty1s/pytorch_spline_conv#installation
    after: torch_spline_conv
    stands_in: true
    when: {torch: ">=1.13"}
    fails_on: [torch2.1, torch2.3, torch2.3-dgl2.2, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.sparse_tensor:
    kind: provide
    summary: PyG's layers, samplers and models that use a SparseTensor need no torch_sparse
    symptom: >-
      "'SparseTensor' requires 'torch-sparse'" from NeighborSampler, GraphSAINT or DimeNet, and
      "'HGTSampler' requires 'torch-sparse'"
    link: https://github.com/rusty1s/pytorch_sparse#installation
    after: torch_geometric.loader
    when: &pyg_2_3 {torch: ">=1.13", torch_geometric: ">=2.3.1"}
    fails_on: [pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.sparse_methods:
    kind: provide
    summary: The torch tensor from ToSparseTensor also answers SparseTensor's methods
    symptom: >-
      "'Tensor' object has no attribute 'to_symmetric'"
    link: https://github.com/snap-stanford/ogb/blob/master/examples/nodeproppred/arxiv/gnn.py
    after: torch_geometric.transforms
    needs: [pyg.sparse_tensor]
    when: *pyg_2_3
    fails_on: [pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.partitions:
    kind: provide
    summary: ClusterData partitions with PyMetis if no extension can
    symptom: >-
      "'ClusterData' requires either 'pyg-lib' or 'torch-sparse'"
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/loader/cluster.py
    after: torch_geometric.loader
    when: {torch: ">=1.13", torch_geometric: ">=2.4"}
    differs:
      bad ids: An id out of range (refused)
    fails_on: [torch2.1, torch2.3, pip-pyg2.7, pip, python3.14]

  pyg.spline_conv:
    kind: provide
    summary: SplineConv needs no extension
    symptom: >-
      "'SplineConv' requires 'pyg-lib>=0.6.0'", or "requires 'torch-spline-conv'"
    link: https://github.com/rusty1s/pytorch_spline_conv#installation
    after: torch_geometric.nn
    when: *pyg_2_3
    fails_on: [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.without_mkl:
    kind: provide
    summary: GraphUNet, ASAPooling and TwoHop run on a torch without MKL
    symptom: >-
      "addmm: computation on CPU is not implemented for SparseCsr + SparseCsr @ SparseCsr without MKL"
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/models/graph_unet.py
    after: torch_geometric.nn
    when: {torch: ">=1.13", torch_geometric: ">=2.4"}
    fails_on: [python3.14]

  pyg.stand_ins:
    kind: provide
    summary: PyG takes its point-cloud ops from the stand-in, and keeps its own reductions
    symptom: >-
      "'knn_graph' requires 'torch-cluster'", "`DynamicEdgeConv` requires `torch-cluster`"
    link: https://github.com/rusty1s/pytorch_cluster#installation
    after: torch_geometric.nn
    needs: [cluster.stand_in, pyg.point_ops]
    when: {torch_geometric: ">=2.3.1"}
    cases:
      uses_torch_cluster: {torch_geometric: "<2.8"}
      has_no_flag: {torch_geometric: "<2.4"}
    fails_on: [pip-pyg2.7, pip, pip-floors, python3.14]

  cluster.nearest:
    kind: fix
    summary: torch_cluster.nearest is exact and stays within each graph
    symptom: >-
      Wrong points in large batches or far from the origin, or "Some batch indices occur in
      'batch_x' that do not occur in 'batch_y'" on legal input
    link: https://github.com/rusty1s/pytorch_cluster/issues/163
    after: torch_cluster
    when: {torch: ">=1.8"}
    differs:
      inexact: Points for which upstream, rounding, misses the nearest one or leaves the graph
    fails_on: [torch1.10, torch2.1, torch2.3, torch2.7]

  pyg.nearest:
    kind: fix
    summary: torch_geometric.nn.nearest is exact and needs no extension
    symptom: Wrong points, or "'nearest' requires 'pyg-lib>=0.6.0'"
    link: https://github.com/rusty1s/pytorch_cluster/issues/163
    after: torch_geometric.nn
    when: {torch: ">=1.8", torch_geometric: ">=1.6.0"}
    differs:
      inexact: Points for which upstream, rounding, misses the nearest one or leaves the graph
    fails_on: [torch1.8, torch1.10, torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  cluster.point_ops:
    kind: fix
    summary: torch_cluster's knn, radius and fps check their input and keep to their limits
    symptom: >-
      More than k neighbours where points coincide, edges between graphs for an unsorted batch, or
      a crash on an empty graph
    link: https://github.com/rusty1s/pytorch_cluster/blob/master/torch_cluster/knn.py
    after: torch_cluster
    when: {torch: ">=1.8"}
    differs:
      unsorted: An unsorted `batch` (repaired)
      coinciding: >-
        More than k + 1 coinciding points in `knn_graph`; points that `fps` repeats (a warning)
      far on CUDA: >-
        On CUDA, points over 223 apart in `fps` or over 100,000 apart in `knn`, where upstream caps
        the distance
      crowded: A `radius_graph` that gives a point one neighbour too many (a warning)
      ignored: NaN, a `y` wider than `x`, a negative graph id, or too small a `batch_size` (a warning)
      merged: Graph ids that end at 0 or below, which upstream takes for one graph
      empty graph: A graph without points in `fps`
      narrow: >-
        Integer points in `radius` and `fps`, and those under 32 bits in `knn`, whose arithmetic
        truncates
    fails_on: [torch1.10, torch2.1, torch2.3, torch2.7]

  cluster.graph_ops:
    kind: fix
    summary: torch_cluster's walks follow p and q; walks and clusterings check their input
    symptom: Walks that ignore a q below 1 or below p, or a crash on an id out of range
    link: https://github.com/rusty1s/pytorch_cluster/blob/master/csrc/cpu/rw_cpu.cpp
    after: torch_cluster
    when: {torch: ">=1.8"}
    differs:
      bias: >-
        A q below 1 or below p, any p or q but 1 on CUDA, or rows that are not grouped with `coalesced=False`
      bad input: An id out of range or a voxel size that is not positive (refused); NaN (a warning)
    fails_on: [torch1.10, torch2.1, torch2.3, torch2.7]

  pyg.point_ops:
    kind: provide
    summary: PyG's knn, radius, fps, clusterings and walks need no pyg-lib
    symptom: >-
      "'knn_graph' requires 'pyg-lib>=0.6.0'", and the same for fps, radius_graph, DynamicEdgeConv
      and Node2Vec
    link: https://github.com/pyg-team/pyg-lib
    after: torch_geometric.nn
    when: {torch: ">=2.2", torch_geometric: ">=2.8"}
    differs:
      as torch_cluster: With pyg-lib 0.6 or later, the input that `cluster.point_ops` lists
      graph ids: >-
        With pyg-lib, a graph id in a search for which upstream writes out of bounds: one past
        `batch_size` (refused), or one below -1 (gnnguard's kernel runs)
      clusterings: With pyg-lib, the bad input that `cluster.graph_ops` lists
    fails_on: [pip, python3.14]

  pyg.node2vec_walks:
    kind: fix
    summary: Node2Vec's walks follow p and q, and start at nodes that exist
    symptom: Walks that ignore a q below 1 or below p
    link: https://github.com/rusty1s/pytorch_cluster/blob/master/csrc/cpu/rw_cpu.cpp
    after: torch_geometric.nn
    needs: [cluster.stand_in, pyg.stand_ins, pyg.point_ops]
    when: {torch_geometric: ">=2.4"}
    differs:
      bias: A q below 1 or below p; on CUDA, any p or q but 1
    fails_on: [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, python3.14]

  pyg.neighbor_sampler:
    kind: provide
    summary: NeighborLoader and LinkNeighborLoader need no extension, and check their input
    symptom: >-
      "'NeighborSampler' requires either 'pyg-lib' or 'torch-sparse'", "Weighted neighbor sampling
      requires 'pyg-lib>=0.3.0'", or wrong edges after a repeated seed
    link: https://github.com/pyg-team/pyg-lib
    after: torch_geometric.sampler
    when: {torch_geometric: ">=2.3.1"}
    differs:
      repeated seed: A repeated seed with pyg-lib
      strided: A transposed `edge_index` with `is_sorted=True`, which torch_sparse misreads
      bad input: >-
        An id out of range or too few weights or times (refused); a negative or NaN weight (a
        warning)
    fails_on: [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.link_split_randperm:
    kind: fix
    summary: RandomLinkSplit avoids the broken CUDA randperm
    symptom: '"CUDA error: device-side assert triggered" from 30,000 edges up'
    link: https://github.com/pyg-team/pytorch_geometric/issues/5721
    after: torch_geometric.transforms
    when: {torch: "==1.8.*", cuda: "==11.*", torch_geometric: ">=2.0.0", devices: [cuda]}
    differs:
      long: 30,000 edges or more
    fails_on: []

  pyg.link_split_leak:
    kind: fix
    summary: An undirected RandomLinkSplit keeps every edge and leaks none
    symptom: Test edges in the training graph, and a quarter of the edges in no split
    link: https://github.com/pyg-team/pytorch_geometric/commit/213a158b5
    after: torch_geometric.transforms
    when: {torch: ">=1.8", torch_geometric: ">=2.0.0,<=2.0.2"}
    differs:
      undirected: Any undirected split
    fails_on: [torch1.8]

  pyg.link_split_pairs:
    kind: fix
    summary: RandomLinkSplit loses no edge and puts no pair into two splits
    symptom: Edges in no split, or a test pair that was trained on
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/transforms/random_link_split.py
    after: torch_geometric.transforms
    when: *pyg_2_3
    differs:
      one way: With `is_undirected`, an edge stored only from the higher id to the lower (repaired)
      copies: Copies of one edge, alike in every attribute, that would fall into two splits
      shared negative: >-
        With `is_undirected`, a negative whose reverse is an edge or is in another split
    fails_on: &recent_pyg [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.negatives:
    kind: fix
    summary: Negatives are never edges, are uniform at any density, and are int64
    symptom: Real edges among the negatives, always the same negatives, or a sampler that hangs
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_negative_sampling.py
    after: torch_geometric.utils
    when: *pyg_2_3
    differs:
      none: No negatives at all, which come as int64
      nearly all: Nearly all pairs that are left, where upstream takes the first ones in order
      too few: Fewer negatives than were asked for and exist. The rest follow upstream's
      real edge: With `force_undirected`, an edge stored only from the higher id to the lower
      by graph: >-
        In a batch, edges not grouped by graph, an unsorted `batch`, or last graphs without edges
      bad ids: A negative id or a target out of range in structured sampling (a warning)
    fails_on: *recent_pyg

  pyg.link_split_input:
    kind: guard
    summary: RandomLinkSplit and negative_sampling check edge_index
    symptom: Splits and negatives of nodes that do not exist
    link: https://github.com/pyg-team/pytorch_geometric/issues/5721
    after: torch_geometric.transforms
    when: {torch: ">=1.8", torch_geometric: ">=2.0.0"}
    differs:
      bad ids: An id out of range (refused in a split that draws negatives, and otherwise a warning)
    fails_on: [torch1.8, torch1.10, torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.fast_collation:
    kind: speed
    summary: Collation shifts the ids of all small graphs and makes their batch vector in one pass
    symptom: A DataLoader over many small graphs takes as long as the model
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/data/collate.py
    after: torch_geometric.data
    when: *pyg_2_3
    fails_on: *recent_pyg

  pyg.collation:
    kind: guard
    summary: Collation drops no attribute in silence and lets no edge reach into another graph
    symptom: A batch without edge_index, a float edge_index, or a KeyError in collate
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/data/collate.py
    after: torch_geometric.data
    when: *pyg_2_3
    differs:
      missing: >-
        An attribute or type that some samples lack (repaired if they have nothing for it to
        describe, and otherwise a warning)
      sloppy: An empty `edge_index` of another dtype or shape (repaired)
      transposed: In every sample, a shape of [3, 2] (a warning) or [4 or more, 2] (refused)
      reach: >-
        An id that leaves its graph (refused in `edge_index`; a warning in `edge_label_index` and
        with a class's own increments)
      overflow: Narrow or float ids that overflow or are rounded in the batch, which become int64
      last graph: >-
        Global pooling without `size` when the last graph has no nodes (a warning, if this process
        collated that very `batch` tensor)
    fails_on: *recent_pyg

  pyg.fused_layers:
    kind: speed
    summary: Layers gather, scale and reduce in one pass, with no row of features for each edge
    symptom: A training step takes several times the time and memory
    link: https://pytorch-geometric.readthedocs.io/en/latest/advanced/sparse_tensor.html
    after: torch_geometric.nn
    when: &fusing {torch: ">=2.0", torch_geometric: ">=2.3.1"}
    fails_on: &fusing_stacks [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.cached_norm:
    kind: speed
    summary: GCN's normalisation is reused while its arguments keep their values
    symptom: Each layer adds self-loops and counts degrees again in every step
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/conv/gcn_conv.py
    after: torch_geometric.nn
    when: *fusing
    fails_on: *fusing_stacks

  pyg.reductions:
    kind: fix
    summary: scatter and segment check their ids, keep infinities and have exact gradients
    symptom: >-
      Half the gradient where a maximum is 0, a wrong one with int32 ids, 0 for an infinite maximum,
      or a crash on a ptr
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_scatter.py
    after: torch_geometric.nn
    when: *pyg_2_3
    cases:
      segment_needs_torch_scatter: {torch_geometric: "<2.4"}
    differs:
      zero: The gradient of a minimum or maximum that is 0, of which upstream loses a share
      int32: The gradient of a `scatter` by an int32 index, which torch 2.13 gets wrong
      infinite: A `segment` maximum of inf or minimum of -inf, for which upstream gives 0
      long sums: On the CPU, a `segment` of over 64 rows in bfloat16, or 512 in float16
      bad pointers: Pointers that fall or are out of range (refused)
    fails_on: *recent_pyg

  pyg.aggregations:
    kind: fix
    summary: Aggregations check their ids and accept empty groups
    symptom: '"index out of range in self" from a median, or an error on input without rows'
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/aggr/quantile.py
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      bad ids: In a quantile, an id past `dim_size` (a warning)
    fails_on: *recent_pyg

  pyg.empty_graphs:
    kind: fix
    summary: Norm layers, pooling, geometric transforms and ClusterLoader accept empty graphs
    symptom: '"max(): Expected reduction dim to be specified for input.numel() == 0", or NaN'
    link: https://github.com/pyg-team/pytorch_geometric/tree/master/torch_geometric/transforms
    after: torch_geometric.transforms
    when: *pyg_2_3
    differs:
      no extent: A mean of no nodes, or points that all coincide, for which upstream gives NaN
      no length: >-
        A node's offsets in `LocalCartesian` or an edge in `Spherical` that are all 0, for which
        upstream gives NaN
      statistics: Running statistics of a batch that has graphs without nodes
    fails_on: *recent_pyg

  pyg.unsorted_batch:
    kind: fix
    summary: An unsorted batch vector is repaired wherever a sorted one is assumed
    symptom: Rows in the wrong graph after to_dense_batch, unbatch or GPSConv
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_to_dense_batch.py
    after: torch_geometric.nn
    when: *pyg_2_3
    cases:
      searches_with_pyg_lib: {torch_geometric: ">=2.8"}
    differs:
      unsorted: An unsorted `batch` (repaired)
      by graph: In `unbatch_edge_index`, edges not grouped by graph, or last graphs without edges
      bad ids: In `unbatch_edge_index`, a negative id or a target past the nodes (a warning)
      between graphs: >-
        On the CPU, an edge from one graph to another in `to_dense_adj` (refused) or
        `unbatch_edge_index` (a warning)
    fails_on: *recent_pyg

  pyg.edge_utilities:
    kind: guard
    summary: Edge utilities, sparse conversions and loaders check ids, shapes and weights
    symptom: Edges that vanish in coalesce or to_undirected, NaN from GCNConv, or a crash
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_coalesce.py
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      overflow: Narrow or float ids whose sort keys overflow
      bad ids: >-
        An id out of range that loses an edge or enters a matrix (refused), or that spoils an order,
        is counted, stays in a normalised result, or counts from the end (a warning)
      transposed: A shape of [3, 2] (a warning) or [4 or more, 2] (refused)
      long attribute: An `edge_attr` that sorting cuts short (a warning)
      negative degree: Weights that normalise to NaN (refused)
      unsorted: An unsorted index in `index2ptr` (refused)
      strided: A row of a transposed `edge_index` in `index2ptr`, which torch reads as if contiguous
    fails_on: *recent_pyg

  pyg.layer_input:
    kind: guard
    summary: Every layer names a wrong device, dtype, shape or id in edge_index
    symptom: '"index out of range in self", or "CUDA error: device-side assert triggered"'
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/conv/message_passing.py
    after: torch_geometric.nn
    when: {torch_geometric: ">=1.3.0"}
    cases:
      scatter_needs_int64: {torch: "<2.8"}
      cpu_trusts_ids: {torch: "<1.8"}
    differs:
      relation: An `edge_type` that the layer has no weights for (a warning)
      bad ids: A negative id in a pooling layer, which counts from the end (a warning)
      sloppy: An empty `edge_index` of another dtype or shape (repaired)
      sparse ids: A sparse matrix of torch's with an id past its size, or falling pointers (refused)
    fails_on: [torch1.1, torch1.8, torch1.10, torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.stale_code:
    kind: fix
    summary: >-
      A Sequential or a redefined layer runs its own code, not an earlier one's
    symptom: >-
      A Sequential that has the layers of another after random.seed, or "message() missing 1
      required positional argument" after a class is redefined
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/sequential.py
    after: torch_geometric.nn
    when: {torch: ">=1.13", torch_geometric: ">=2.5"}
    differs:
      recurring name: A Sequential or a layer that gets the generated name of a different one
    fails_on: [torch2.3, torch2.7, pip-pyg2.7, pip, python3.14]

  pyg.to_hetero:
    kind: fix
    summary: to_hetero takes global pooling, and its result follows train() and eval()
    symptom: >-
      "symbolically traced variables cannot be used as inputs to control flow", "module
      'torch.fx._symbolic_trace' has no attribute 'List'", or dropout that stays on after eval()
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/fx.py
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      mode: >-
        A model that passes on its or a submodule's `training` and changes its mode, which both then
        follow, or that branches on it (a warning)
      earlier Sequential: A Sequential that is not the last one built
      readout: A readout of a batch whose last graphs lack a node type
    fails_on: *recent_pyg

  pyg.dict_order:
    kind: fix
    summary: HGTConv and HeteroDictLinear do not depend on the order of a dict
    symptom: Other outputs when edge_index_dict or x_dict has another order than the metadata
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/conv/hgt_conv.py
    after: torch_geometric.nn
    when: {torch: ">=1.13", torch_geometric: ">=2.4"}
    differs:
      order: >-
        A dict in another order than the layer's types
    fails_on: [torch2.3, torch2.7, pip-pyg2.7, pip, python3.14]

  pyg.explainers:
    kind: fix
    summary: An explainer leaves the model as it found it
    symptom: >-
      Other predictions after an explanation has failed, frozen weights after GraphMaskExplainer, or
      a PGExplainer that learns nothing after GNNExplainer
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/explain/algorithm/utils.py
    after: torch_geometric.explain
    when: *pyg_2_3
    differs:
      left behind: >-
        A model that is used after an explainer has left masks, hooks, modes or frozen weights in it
    fails_on: *recent_pyg

  pyg.dense_pooling:
    kind: fix
    summary: Dense pooling gives finite losses and gradients, and the right cluster loss
    symptom: NaN with an unused cluster or a graph without edges, or from DiffPool in float16
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/dense/dmon_pool.py
    after: torch_geometric.nn
    when: *pyg_2_3
    cases:
      mixes_sizes: {torch_geometric: ">=2.5"}
    differs:
      zero degree: A cluster or a graph without edges, or a graph that is wholly masked
      zero share: An assignment of 0 in `dense_diff_pool` in float16
      sizes: >-
        DMoNPooling's cluster loss for graphs of several sizes
    fails_on: *recent_pyg

  pyg.low_precision:
    kind: fix
    summary: Layers, sparse adjacencies and knn_interpolate work under autocast and in half precision
    symptom: >-
      "addmm_out_sparse_csr" not implemented for 'BFloat16', or NaN from knn_interpolate
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_spmm.py
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      overflow: >-
        `knn_interpolate` in float16, where upstream's result is not finite
    fails_on: *recent_pyg

  pyg.small_graphs:
    kind: fix
    summary: Layers and spectral transforms accept a graph without nodes, without edges, or of one node
    symptom: >-
      NaN from ChebConv, "cannot reshape tensor of 0 elements" in FeaStConv, or
      "Cannot use scipy.linalg.eig for sparse A with k >= N - 1"
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/conv/cheb_conv.py
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      zero by zero: A Laplacian of zeros, for which upstream gives NaN
      few nodes: AddLaplacianEigenvectorPE on at most k nodes (padded with zeros)
    fails_on: *recent_pyg

  pyg.strided_ids:
    kind: fix
    summary: Loaders and conversions take a transposed edge_index beside pyg-lib
    symptom: '"Input should be contiguous"'
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_index_sort.py
    after: torch_geometric.utils
    when: *pyg_2_3
    fails_on: [torch2.7]

  pyg.sparse_input:
    kind: guard
    summary: spmm refuses a sparse matrix whose ids are out of range
    symptom: A segmentation fault in a layer that is given adj_t
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_spmm.py
    after: torch_geometric.utils
    when: *pyg_2_3
    differs:
      bad ids: >-
        An id past the matrix's size, or pointers that fall (refused)
    fails_on: *recent_pyg

  pyg.overflow:
    kind: fix
    summary: Means, variances and norms of large graphs are right in float16
    symptom: inf from global_mean_pool or StdAggregation, or a GraphNorm whose output is all bias
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_scatter.py
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      overflow: A sum or a count past 65,504, on the CPU or in strict mode
    fails_on: *recent_pyg

  pyg.formulas:
    kind: guard
    summary: A formula that is wrong keeps its result, with a warning
    symptom: GCNConv(improved=True) changes nothing, or AddRandomWalkPE gives values above 1
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/conv/gcn_conv.py
    after: torch_geometric.nn
    when: *pyg_2_3
    cases:
      walks_ignore_weights: {torch_geometric: ">=2.4"}
    differs:
      formula: >-
        `improved=True` without weights, or AddRandomWalkPE with weights (a warning)
    fails_on: *recent_pyg

  pyg.attribute_kinds:
    kind: fix
    summary: >-
      An attribute is not taken for a node's or an edge's because its length happens to match
    symptom: >-
      A graph's label that ToUndirected doubles, a changed edge_label_index, or edge weights that a
      subgraph picks by node
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/data/storage.py
    after: torch_geometric.transforms
    when: *pyg_2_3
    differs:
      same length: >-
        A label, a face or a converted attribute with as many rows as there are nodes or edges; in
        GraphSAINT and ShaDow, an edge attribute where nodes and edges are equally many
      in doubt: >-
        A weight that fits nodes and edges alike, an `edge_type` that ToUndirected adds up, or a
        graph's `y` that VirtualNode, ToDense, Pad or RemoveIsolatedNodes may take for its nodes',
        or ToUndirected for its edges' (a warning)
    fails_on: *recent_pyg

  pyg.edge_attributes:
    kind: fix
    summary: Transforms and Data.coalesce keep every edge attribute in step with edge_index
    symptom: An edge_attr, edge_weight or edge_type with the rows of other edges, or too many
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/transforms/remove_self_loops.py
    after: torch_geometric.transforms
    when: *pyg_2_3
    differs:
      left behind: >-
        An edge attribute that upstream leaves as it was while the edges change. A program that then
        mends it by itself needs this patch turned off
      in doubt: >-
        Another attribute with as many rows as there were edges, or one of repeated edges that
        ToSparseTensor merges (a warning)
    fails_on: *recent_pyg

  pyg.node_attributes:
    kind: fix
    summary: >-
      LineGraph gives each new node its own edge's features, edges follow nodes that are picked by
      time, and stale node ids are pointed out
    symptom: >-
      A line graph with the wrong features or edges, or a face or edge_label_index with old ids
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/transforms/line_graph.py
    after: torch_geometric.transforms
    when: *pyg_2_3
    differs:
      line graph: >-
        Unsorted edges with attributes, self-loops or node attributes in LineGraph
      old ids: Node ids in an attribute that is not relabelled (a warning)
      times: >-
        Edges of nodes that `sort_by_time`, `up_to` or `snapshot` renumbers (repaired, so a program
        must not relabel them again), or times that fit nodes and edges alike (a warning)
    fails_on: *recent_pyg

  pyg.doubled_loops:
    kind: fix
    summary: Undirected splits and edge dropout keep a self-loop once
    symptom: >-
      Self-loops twice after RandomLinkSplit(is_undirected=True) or
      dropout_edge(force_undirected=True)
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/transforms/random_link_split.py
    after: torch_geometric.transforms
    when: *pyg_2_3
    differs:
      loops: >-
        A self-loop, where each edge's reverse is added
    fails_on: *recent_pyg

  pyg.changed_batches:
    kind: fix
    summary: A Batch that was changed after collation splits into the right graphs
    symptom: Edges of other graphs, or negative ids, from to_data_list
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/data/batch.py
    after: torch_geometric.data
    when: *pyg_2_3
    differs:
      changed: A batch whose nodes, edges or attributes were changed, or a negative position
      between graphs: An added edge from one graph to another (a warning)
    fails_on: *recent_pyg

  pyg.dataset_slices:
    kind: fix
    summary: A loader over a slice of an OnDiskDataset yields that slice
    symptom: Training and test loaders that yield the same graphs
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/data/on_disk_dataset.py
    after: torch_geometric.loader
    when: {torch: ">=1.13", torch_geometric: ">=2.4"}
    differs:
      slice: A slice or a shuffle of an OnDiskDataset
    fails_on: [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, python3.14]

  pyg.temporal:
    kind: fix
    summary: >-
      Temporal splits go by time, and TGN keeps each node's latest events
    symptom: Later events in training than in the test, or old neighbours from LastNeighborLoader
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/models/tgn.py
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      unsorted: Events out of order in a split (repaired)
      timestamps: Times so large that their rounding changes a part of the split by more than 1%
      latest: >-
        More events at a node than LastNeighborLoader keeps, or a node without messages in
        LastAggregator
    fails_on: *recent_pyg

  pyg.k_hop:
    kind: fix
    summary: k_hop_subgraph(directed=True) keeps the edges of every hop
    symptom: Only the edges of the last hop
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/_subgraph.py
    after: torch_geometric.utils
    when: {torch: ">=1.13", torch_geometric: ">=2.3.1,<2.7"}
    differs:
      hops: A directed subgraph of any number of hops but one
    fails_on: [torch2.1, torch2.3, pip-floors]

  pyg.conversions:
    kind: fix
    summary: Conversions keep every node, edge and feature
    symptom: Isolated nodes that from_dgl or to_dgl drops, or edges that to_heterogeneous drops
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/utils/convert.py
    after: torch_geometric.utils
    when: *pyg_2_3
    differs:
      lost: Isolated nodes, typed edge features, or type ids with a gap
    fails_on: *recent_pyg

  pyg.safe_loading:
    kind: fix
    summary: torch.load reads Data, HeteroData and Batch under weights_only
    symptom: '"Weights only load failed ... Unsupported global: GLOBAL torch_geometric.data..."'
    link: https://github.com/pytorch/pytorch/blob/main/torch/_weights_only_unpickler.py
    after: torch_geometric.data
    when: {torch: ">=2.6", torch_geometric: ">=2.4"}
    fails_on: [torch2.7, pip-pyg2.7, pip, python3.14]

  pyg.old_checkpoints:
    kind: provide
    summary: State dicts of PyG 1.3 and later load into today's layers
    symptom: >-
      "Missing key(s) in state_dict: conv1.lin.weight", or random weights with strict=False
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/CHANGELOG.md
    after: torch_geometric.nn
    when: *pyg_2_3
    differs:
      old weights: Old keys that `strict=False` would drop, or a layer saved before its formula changed
    fails_on: [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.old_pickles:
    kind: provide
    summary: Data, processed datasets and whole models pickled by PyG 1.3 and later open
    symptom: >-
      "The 'data' object was created by an older version of PyG", or "object has no attribute" from
      a model that was saved whole
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/data/data.py
    after: torch_geometric
    when: *pyg_2_3
    fails_on: [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  dgl.graphbolt_library:
    kind: provide
    summary: GraphBolt runs without a native library for this torch
    symptom: '"Cannot find DGL C++ graphbolt library at ...", "Cannot load Graphbolt C++ library"'
    link: https://github.com/dmlc/dgl/issues/7247
    after: dgl.backend
    needs: [dgl.torchdata]
    early: true
    when: {torch: ">=2.1", dgl: ">=2.0"}
    fails_on: [torch2.1, pip, python3.14]

  dgl.sparse_library:
    kind: provide
    summary: dgl.sparse and graph.adj() run without a native library for this torch
    symptom: '"Cannot find DGL C++ sparse library at ...", "Cannot load DGL C++ sparse library"'
    link: https://github.com/dmlc/dgl/issues/7247
    after: dgl.backend
    needs: &to_import_dgl [dgl.graphbolt_library, dgl.torchdata]
    early: true
    when: {torch: ">=2.1", dgl: ">=1.1.3"}
    fails_on: [pip, pip-floors, python3.14]

  dgl.torchdata:
    kind: provide
    summary: DGL imports with any torchdata or none
    symptom: >-
      "No module named 'torchdata.datapipes'"
    link: https://github.com/dmlc/dgl/issues/7822
    after: dgl.backend
    needs: [dgl.graphbolt_library]
    early: true
    when: {dgl: ">=2.0,<2.4"}
    fails_on: [torch2.1, pip, python3.14]

  dgl.dependencies:
    kind: guard
    summary: One error names all of DGL's undeclared dependencies
    symptom: >-
      "No module named 'pandas'", and after installing that, "No module named 'pydantic'"
    link: https://github.com/dmlc/dgl/issues/7891
    after: dgl.backend
    needs: *to_import_dgl
    early: true
    when: {dgl: ">=2.0"}
    fails_on: &dgl_2 [torch2.1, torch2.3, torch2.3-dgl2.2, pip, python3.14]

  dgl.converters:
    kind: fix
    summary: DGL's converters take SciPy's sparse arrays and work with NumPy 2
    symptom: >-
      "Unsupported graph data type", or "only 0-dimensional arrays can be converted to Python
      scalars"
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/utils/data.py
    after: dgl
    needs: *to_import_dgl
    when: {dgl: ">=1.1.3"}
    fails_on: &dgl_1_1 [torch2.1, torch2.3, torch2.3-dgl2.2, pip, pip-floors, python3.14]

  dgl.safe_loading:
    kind: fix
    summary: torch.load reads DGL graphs under weights_only
    symptom: '"Weights only load failed ... Unsupported global: GLOBAL dgl.heterograph.DGLGraph"'
    link: https://github.com/pytorch/pytorch/blob/main/torch/_weights_only_unpickler.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=2.6", dgl: ">=1.1.3"}
    fails_on: [pip, pip-floors, python3.14]

  dgl.old_checkpoints:
    kind: provide
    summary: State dicts of DGL 0.4.3 and later load into today's layers
    symptom: >-
      "Missing key(s) in state_dict: fc_self.bias", or random weights with strict=False
    link: https://github.com/dmlc/dgl/releases
    after: dgl.nn
    needs: *to_import_dgl
    when: {dgl: ">=1.1.3"}
    differs:
      old weights: Old keys that `strict=False` would drop
    fails_on: [torch2.1, torch2.3, torch2.3-dgl2.2, pip, pip-floors, python3.14]

  dgl.old_pickles:
    kind: provide
    summary: Graphs and whole models pickled by DGL 0.4.3 and later open
    symptom: >-
      "No module named 'dgl.graph'", "object has no attribute", or a SAGEConv that has lost its bias
    link: https://github.com/dmlc/dgl/releases
    after: dgl
    needs: *to_import_dgl
    when: {dgl: ">=1.1.3"}
    differs:
      old layers: A layer that was pickled before its parameters or its formula changed
    fails_on: [torch2.1, torch2.3, torch2.3-dgl2.2, pip, pip-floors, python3.14]

  dgl.negative_pairs:
    kind: fix
    summary: global_uniform_negative_sampling is uniform, and takes full graphs and multigraphs
    symptom: >-
      Nodes with high ids that are never a negative, "std::bad_alloc", or "index -1 is out of bounds
      for axis 0 with size 0"
    link: https://github.com/dmlc/dgl/blob/master/src/array/cpu/negative_sampling.cc
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      biased: >-
        Sampling without replacement where over 2 % of the candidates are spare, which upstream
        takes from the highest ids
    fails_on: *dgl_1_1

  dgl.dead_ends:
    kind: fix
    summary: Walks and LABOR take no edge of a node whose edges all have probability 0
    symptom: >-
      A walk to a node that does not exist, "std::bad_alloc", a segmentation fault, or NaN
      importances
    link: https://github.com/dmlc/dgl/blob/master/src/graph/sampling/randomwalks/metapath_randomwalk.h
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      no weight: >-
        A node whose edges all have probability 0, if a walk comes to it or LABOR starts there
    fails_on: *dgl_1_1

  dgl.walk_embeddings:
    kind: fix
    summary: DeepWalk and MetaPath2Vec train on walks that end early
    symptom: >-
      "index out of range in self", or a last node that is in every dead end's pairs
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/nn/pytorch/network_emb.py
    after: dgl.nn
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      early end: >-
        A walk of MetaPath2Vec that ends early, or a batch without pairs, whose loss upstream gives
        as NaN
    fails_on: *dgl_1_1

  dgl.far_points:
    kind: fix
    summary: knn_graph finds the nearest points far from the origin and in half precision
    symptom: >-
      Neighbours that are not the nearest. In radius_graph, loops with a large r, or distances that
      have "been modified by an inplace operation"
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/transforms/functional.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      rounding: >-
        On the CPU, a point whose neighbours' squared distances are over 1 % from the best; an r so
        large that r + 1 rounds to it
    fails_on: *dgl_1_1

  dgl.farthest_points:
    kind: fix
    summary: farthest_point_sampler takes one point, and half precision
    symptom: >-
      "random_ expects 'from' to be less than 'to'", or "values must be float type"
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/geometry/fps.py
    after: dgl.geometry
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    fails_on: *dgl_1_1

  dgl.feature_rows:
    kind: fix
    summary: Features keep one row for each node or edge in ToLevi, clone, additions and masks
    symptom: Features with the wrong number of rows, or "Invalid vertex type" after add_self_loop
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/transforms/module.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      isolated: >-
        `ToLevi` where the last node has no edge, and `clone` where the last node type has no
        relation
      rows: New features or a mask with the wrong number of rows (a warning)
    fails_on: *dgl_1_1

  dgl.tiny_graphs:
    kind: fix
    summary: DGL's transforms take graphs without nodes or edges, and of one or two nodes
    symptom: >-
      "Cannot use scipy.linalg.eig for sparse A with k >= N - 1", "len() of unsized object", or NaN
      from SIGNDiffusion
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/transforms/functional.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      isolated: >-
        A weighted random walk of `SIGNDiffusion` with a node that no weight reaches, for which
        upstream gives NaN
    fails_on: *dgl_1_1

  dgl.layer_precision:
    kind: fix
    summary: APPNPConv takes any float dtype, and SpatialEncoder3d points far from the origin
    symptom: >-
      "The node features' data type torch.float64 doesn't match edge features' data type
      torch.float32"
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/nn/pytorch/conv/appnpconv.py
    after: dgl.nn
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      far: More than 25 points that lie 100 times their extent from the origin
    fails_on: *dgl_1_1

  dgl.broken_layers:
    kind: fix
    summary: DenseChebConv finds its lambda_max, and LapPosEncoder's DeepSet trains
    symptom: >-
      "This function was deprecated since version 1.9 and is now removed", or "one of the variables
      needed for gradient computation has been modified by an inplace operation"
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/nn/pytorch/conv/densechebconv.py
    after: dgl.nn
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    fails_on: *dgl_1_1

  dgl.any_device:
    kind: provide
    summary: DGL's CPU build trains on CUDA, MPS and any other device that torch has (experimental)
    symptom: >-
      "Device API cuda is not enabled", or "KeyError: 'mps'"
    link: https://github.com/dmlc/dgl/issues/7888
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=2.0", dgl: ">=1.1.3"}
    fails_on: *dgl_1_1

  dgl.min_max:
    kind: fix
    summary: min and max give zero and no gradient without a message, and keep real infinities
    symptom: >-
      -inf in apply_node_func, one relation wiping out another, wrong gradients, or "index 0 is out
      of bounds for dimension 0 with size 0" in backward
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/ops/spmm.py
    after: dgl
    needs: *to_import_dgl
    when: &dgl_message_passing {torch: ">=1.8", dgl: ">=0.6.0"}
    cases:
      zeroes_infinities_in_gspmm: {dgl: "<0.8"}
    differs:
      silent: >-
        A node without messages, where upstream leaves an infinity or gives a gradient to node 0
      infinite: A maximum of inf or a minimum of -inf, for which upstream gives 0
      one target: The gradient with exactly one target node
    fails_on: &every_dgl [torch1.8, torch1.10, torch2.1, torch2.3, torch2.3-dgl2.2, pip, pip-floors, python3.14]

  dgl.heterographs:
    kind: fix
    summary: update_all, apply_edges and edge_softmax are right on whole heterographs
    symptom: Zeros from every relation when the first has no edges, or an error in backward
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/_sparse_ops.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.8", dgl: ">=0.9"}
    cases:
      fuses_only_plain_sums: {dgl: "<2.0"}
    differs:
      unfused: >-
        An empty relation, a block, scalar or unlike fields, `norm_by="src"`, and graphs or messages
        on which the fused kernels mix up types. Sums may then round differently
    fails_on: [torch1.10, torch2.1, torch2.3, torch2.3-dgl2.2, pip, pip-floors, python3.14]

  dgl.empty_layers:
    kind: fix
    summary: The layers of dgl.nn accept graphs without edges, nodes or target nodes
    symptom: '"cannot reshape tensor of 0 elements into shape [0, -1, ...]"'
    link: https://github.com/dmlc/dgl/pull/7894
    after: dgl.nn
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    fails_on: *dgl_1_1

  dgl.construction:
    kind: guard
    summary: Building a graph checks its ids, lengths and pointers
    symptom: A segmentation fault in the first kernel that reads the graph
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/convert.py
    after: dgl
    needs: *to_import_dgl
    when: *dgl_message_passing
    differs:
      bad ids: >-
        A negative id, unequal lengths or bad pointers (refused); an edge id past the count (a
        warning)
    fails_on: *every_dgl

  dgl.segment_ops:
    kind: guard
    summary: Segment ops and readouts check their lengths and ids, and keep real infinities
    symptom: Rows that are silently left out, or garbage from beyond the last row
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/ops/segment.py
    after: dgl
    needs: *to_import_dgl
    when: *dgl_message_passing
    differs:
      lengths: >-
        Lengths that are negative or read past the rows (refused), or that leave rows out (a
        warning)
      bad ids: An id out of range in `gather_mm` (refused; a warning where it counts from the end)
      infinite: A maximum of inf or a minimum of -inf, for which upstream gives 0
      few ids: Fewer ids than rows in `gather_mm` (a warning)
      no rows: No rows at all, whose mean upstream gives as NaN
    fails_on: *every_dgl

  dgl.repeated_seeds:
    kind: fix
    summary: Every copy of a repeated seed gets neighbours
    symptom: A seed without neighbours beside a copy that has them twice
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/dataloading/neighbor_sampler.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      repeated: A repeated seed
    fails_on: *dgl_1_1

  dgl.udf_zero_rows:
    kind: fix
    summary: User functions survive graphs without edges or nodes
    symptom: >-
      "cannot reshape tensor of 0 elements" or "CUDA error: invalid configuration argument", after
      "The input graph for the user-defined edge function does not contain valid edges"
    link: https://github.com/pytorch/pytorch/issues/71696
    after: dgl
    needs: *to_import_dgl
    when: *dgl_message_passing
    cases:
      empty_launch: *empty_launch
    differs:
      length: >-
        `len(nodes)` and `nodes.nodes()` in the apply function of `update_all`, which upstream gives
        as 7 and a text
    fails_on: *every_dgl

  dgl.reduce_no_edges:
    kind: fix
    summary: A user's reducer creates its field even without messages
    symptom: A KeyError for the output field, or a relation missing from "mean" or "stack"
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/core.py
    after: dgl
    needs: *to_import_dgl
    when: *dgl_message_passing
    cases:
      empty_launch: *empty_launch
    differs:
      no edges: >-
        A user's reducer without any message. It is called on zero rows, and its new fields are
        created, except in `prop_nodes` and `prop_edges`. With an apply function that happens only
        if it asks for a missing field with `[]`
    fails_on: *every_dgl

  dgl.send_no_edges:
    kind: fix
    summary: send_and_recv, push and pull create their field when nothing is sent
    symptom: A KeyError for the output field
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/heterograph.py
    after: dgl
    needs: *to_import_dgl
    when: *dgl_message_passing
    cases:
      empty_launch: *empty_launch
    differs:
      nothing: >-
        Nothing selected. The functions are called on zero rows, and their new fields are created,
        except in `prop_nodes` and `prop_edges`
    fails_on: *every_dgl

  dgl.sampling_input:
    kind: guard
    summary: The samplers of dgl.sampling check their input and honour every exclusion
    symptom: A segmentation fault, or edges of nodes that do not exist
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/sampling/neighbor.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.8", dgl: ">=0.6.0"}
    differs:
      bad input: >-
        A seed out of range, a fanout below -1, or a negative or NaN weight on an edge that can be
        drawn (refused); a negative p or q, or seeds of a type that the graph lacks (a warning)
      short name: >-
        Exclusions under a relation's short name, which upstream ignores (a warning if several
        relations share the name)
      too few: >-
        Fewer restart probabilities than steps, or too few positive weights in `choice` (refused);
        weights of another shape than the edges or items (a warning)
      all neighbours: A negative fanout in `sample_labors`, for which upstream drops edges
    fails_on: *every_dgl

  dgl.graphbolt_structure:
    kind: fix
    summary: GraphBolt graphs keep edge attributes on their edges, and malformed ones are refused
    symptom: After from_dglgraph, features or probabilities that belong to other edges
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/graphbolt/impl/fused_csc_sampling_graph.py
    after: dgl.graphbolt
    needs: *to_import_dgl
    when: {dgl: ">=2.0"}
    differs:
      features: Edge features in `from_dglgraph`, which upstream leaves in their old order
      malformed: >-
        Pointers, type ids or typed sources out of range (refused); a negative source, or an
        attribute of another length (a warning)
    fails_on: *dgl_2

  dgl.graphbolt_type_order:
    kind: fix
    summary: GraphBolt samples rightly with type maps in any order
    symptom: '"The last element of indptr should be the same as the length of indices"'
    link: https://github.com/dmlc/dgl/issues/7368
    after: dgl.graphbolt
    needs: *to_import_dgl
    when: {dgl: ">=2.0"}
    differs:
      order: Type maps that are not in the order of their ids
    fails_on: *dgl_2

  dgl.graphbolt_sampler:
    kind: fix
    summary: GraphBolt returns real edges only, on gnnguard's kernel where its own is wrong
    symptom: >-
      With one fanout on a heterograph, edges that do not exist, an abort, or "The last element of
      indptr should be the same as the length of indices"
    link: https://github.com/dmlc/dgl/pull/7719
    after: dgl.graphbolt
    needs: *to_import_dgl
    when: {dgl: ">=2.0"}
    cases:
      per_relation_layout: {dgl: ">=2.2", devices: [cpu]}
      one_fanout: {dgl: ">=2.2,<2.4"}
      racy_counts: {dgl: ">=2.2,<2.2.1"}  # the nightly builds of April 2024
    differs:
      layout: >-
        From DGL 2.2, one fanout on a heterograph or offsets of another dtype; bfloat16 or strided
        probabilities
    fails_on: *dgl_2

  dgl.graphbolt_input:
    kind: guard
    summary: GraphBolt's samplers check seeds, fanouts and probabilities
    symptom: Neighbours of a node of another type, or a segmentation fault
    link: https://github.com/dmlc/dgl/issues/7368
    after: dgl.graphbolt
    needs: *to_import_dgl
    when: {dgl: ">=2.0"}
    differs:
      bad input: >-
        A seed out of range, a negative or NaN weight on an edge that can be drawn, too few times,
        or several fanouts where a node's edges are not sorted by type (refused)
    fails_on: *dgl_2

  pyg.own_layers:
    kind: fix
    summary: Your own layers run as they did before PyG inspected them and generated their code
    symptom: >-
      "propagate() got an unexpected keyword argument", "The expanded size of the tensor must match",
      or a script that runs twice
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/inspector.py
    after: torch_geometric.nn
    when: {torch_geometric: ">=2.3.1"}
    differs:
      late aggr: An `aggr` that is set after `__init__`, or passed on to your `aggregate`, which upstream ignores
      inherited propagate: A `propagate` of your own base class, which upstream replaces
      default: A hook's argument that was not given, for which upstream ignores the default
      second run: A `Sequential` built in the main script, which upstream imports, and so runs again
    fails_on: &from_pyg_2_3 [torch2.1, torch2.3, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  pyg.old_hooks:
    kind: provide
    summary: Subclasses with the hooks of an earlier PyG work, and `Data.keys` is also a list
    symptom: >-
      "__inc__() takes 3 positional arguments but 4 were given", or "'method' object is not iterable"
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/CHANGELOG.md
    after: torch_geometric
    when: {torch_geometric: ">=2.3.1"}
    differs:
      equal keys: "`a.keys == b.keys` for two graphs with the same keys, where upstream compares two methods"
    fails_on: *from_pyg_2_3

  dgl.csr_edge_sums:
    kind: fix
    summary: Edge features can be summed, and GATConv trained, on a graph from a CSR or CSC matrix
    symptom: '"spmm_blocking_libxsmm.h:81: Check  notnull: edges"'
    link: https://github.com/dmlc/dgl/blob/master/src/array/cpu/spmm_blocking_libxsmm.h
    after: dgl
    needs: *to_import_dgl
    when: {dgl: ">=1.1.3"}
    fails_on: *dgl_1_1

  dgl.fused_messages:
    kind: speed
    summary: With `kernels="always"`, weighted sums, extremes, dot products and `edge_softmax` use faster kernels
    symptom: Attention and edge weights take several times as long as a plain sum
    link: https://github.com/dmlc/dgl/blob/master/src/array/cpu/spmm.h
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=2.0", dgl: ">=1.1.3"}
    fails_on: *dgl_1_1

  dgl.half_precision:
    kind: fix
    summary: DGL's ops and layers run in half, in bfloat16 and under autocast on the CPU
    symptom: >-
      "Unsupported CPU kernel for SegmentSum for BF16", "Feature data can only be
      bfloat16/float32/float64 on CPU", "The node features' data type torch.bfloat16 doesn't match",
      or attention that adds up to more than 1
    link: https://github.com/dmlc/dgl/blob/master/src/array/cpu/segment_reduce.h
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      long sums: >-
        A dot product or an `edge_softmax` of more than 64 terms in bfloat16, which upstream adds in
        bfloat16
    fails_on: *dgl_1_1

  dgl.second_derivatives:
    kind: fix
    summary: >-
      Second derivatives of edge_softmax, and of maxima in readouts and heterographs, are right
    symptom: Wrong gradients of forces or of a gradient penalty, without an error
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/backend/pytorch/sparse.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      second derivative: A derivative of one of these gradients
    fails_on: *dgl_1_1

  dgl.edge_softmax:
    kind: guard
    summary: edge_softmax checks its number of logits, and takes transposed ones
    symptom: Shares that do not add up to 1, or a corrupted heap
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/ops/edge_softmax.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      rows: Fewer logits than edges (refused); more, or an unknown `norm_by` (a warning)
    fails_on: *dgl_1_1

  dgl.padding:
    kind: fix
    summary: topk_nodes, SortPooling and the SetTransformers take batches with empty graphs
    symptom: Rows of another graph, or "index 7 is out of bounds for dimension 0 with size 7"
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/backend/pytorch/tensor.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      empty graph: A batch with a graph that has no rows
    fails_on: *dgl_1_1

  dgl.removals:
    kind: fix
    summary: >-
      Removing nodes or edges keeps stored ids, and leaves the sizes of a batch's copies alone
    symptom: >-
      "KeyError: '_ID'", or batch_num_edges that no longer add up
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/heterograph.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      sizes: >-
        Removal from a graph that shares its sizes with a copy, or knows only those of its edges
      ids: >-
        `remove_nodes` on a graph that has stored ids and knows its sizes, where upstream drops the
        ids
    fails_on: *dgl_1_1

  dgl.lost_batches:
    kind: guard
    summary: A readout warns if a transform has turned its batch into one graph
    symptom: One row for a whole batch after add_self_loop, to_bidirected or reverse
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/transforms/functional.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      lost: >-
        A readout or `unbatch` of such a graph, or of its edges once they are out of order (a
        warning)
    fails_on: *dgl_1_1

  dgl.diffusions:
    kind: guard
    summary: PPR, HeatKernel, GDC and random_walk_pe warn of weights that they get wrong
    symptom: Weights of parallel or reverse edges that are ignored or counted twice
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/transforms/module.py
    after: dgl
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      weights: >-
        Weighted parallel edges, or in `HeatKernel` unequal weights on an edge and its reverse (a
        warning)
    fails_on: *dgl_1_1

  dgl.layer_arguments:
    kind: guard
    summary: Layers point out unsorted types, ignored arguments and dropout in GroupRevRes
    symptom: >-
      RelGraphConv(presorted=True) with the weights of other relations, edge weights without effect,
      or wrong gradients
    link: https://github.com/dmlc/dgl/blob/master/python/dgl/nn/pytorch/linear.py
    after: dgl.nn
    needs: *to_import_dgl
    when: {torch: ">=1.13", dgl: ">=1.1.3"}
    differs:
      unsorted: Types that are said to be sorted and are not (repaired)
      ignored: >-
        Arguments of `HeteroGraphConv` under a relation's triple, dropout inside `GroupRevRes`, or a
        batch that has become one graph (a warning)
    fails_on: *dgl_1_1

  dgl.datasets:
    kind: fix
    summary: TUDataset, PPIDataset and SubgraphX work with today's NumPy and NetworkX
    symptom: >-
      "only 0-dimensional arrays can be converted to Python scalars", or "KeyError: 'edges'"
    link: https://github.com/dmlc/dgl/tree/master/python/dgl/data
    after: dgl
    needs: *to_import_dgl
    when: {dgl: ">=1.1.3"}
    fails_on: [pip, pip-floors, python3.14]

  dgl.old_calls:
    kind: provide
    summary: Calls for DGL 0.4.3 and later work where only their values are of an old kind
    symptom: >-
      "dgl.graph no longer supports graph construction from a SciPy sparse matrix", or "'method'
      object is not iterable"
    link: https://github.com/dmlc/dgl/releases
    after: dgl
    needs: *to_import_dgl
    when: {dgl: ">=1.1.3"}
    differs:
      named source: "`DGLGraph(graph_data=...)`, for which upstream builds an empty graph"
    fails_on: *dgl_1_1

  # Last, since they wrap functions for calls that the other wrappers' signatures do not take.
  pyg.old_names:
    kind: provide
    summary: The modules, names and keywords of PyG 1.3 and later work
    symptom: >-
      "cannot import name 'scatter_'", "No module named 'torch_geometric.utils.to_dense_adj'", or
      "unexpected keyword argument"
    link: https://github.com/pyg-team/pytorch_geometric/blob/master/CHANGELOG.md
    after: torch_geometric
    when: {torch_geometric: ">=2.3.1"}
    fails_on: *from_pyg_2_3

  scatter.old_names:
    kind: provide
    summary: The modules, functions and `fill_value` of torch_scatter 1.3 and later work
    symptom: >-
      "scatter_add() takes from 2 to 5 positional arguments but 6 were given"
    link: https://github.com/rusty1s/pytorch_scatter/releases
    after: torch_scatter
    on_stand_in: true
    needs: [scatter.stand_in]
    when: {torch_scatter: ">=2.1"}
    fails_on: [torch2.1, torch2.3, torch2.3-dgl2.2, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  sparse.old_names:
    kind: provide
    summary: torch_sparse's `coalesce` takes the `fill_value` of 0.4
    symptom: >-
      "coalesce() got an unexpected keyword argument 'fill_value'"
    link: https://github.com/rusty1s/pytorch_sparse/releases
    after: torch_sparse
    on_stand_in: true
    needs: [sparse.stand_in]
    when: {torch_sparse: ">=0.6.18"}
    fails_on: [torch2.1, torch2.3, torch2.3-dgl2.2, torch2.7, pip-pyg2.7, pip, pip-floors, python3.14]

  dgl.old_names:
    kind: provide
    summary: The modules, names and keywords of DGL 0.4.3 and later work
    symptom: >-
      "module 'dgl.function' has no attribute 'copy_src'", or "No module named 'dgl.contrib'"
    link: https://github.com/dmlc/dgl/releases
    after: dgl
    needs: *to_import_dgl
    when: {dgl: ">=1.1.3"}
    fails_on: [torch2.1, torch2.3, torch2.3-dgl2.2, pip, pip-floors, python3.14]

stacks:
  torch1.1:
    conda: [python=3.7]
    pip: [torch==1.1.0, numpy<1.20, scipy<1.6, networkx<2.6, scikit-learn<0.24, pandas<1.2,
          rdflib<6, plyfile, h5py, requests, wheel, pytest-runner, setuptools<60]
    source: [torch-scatter==1.3.1, torch-sparse==0.4.0, torch-cluster==1.4.2]
    pip_no_deps: [torch-geometric==1.3.0]
  torch1.8:
    conda: [python=3.9, pytorch=1.8.0=cpu*, numpy<1.24, setuptools<60]
    pip: [numpy<1.24, scipy<1.11, pandas<2.1, scikit-learn<1.4, googledrivedownloader==0.4,
          wheel, pytest-runner, torch-geometric==2.0.1, dgl==0.6.1]
    source: [torch-scatter==2.0.8, torch-sparse==0.6.12]
  torch1.10:
    conda: [python=3.9, pytorch=1.10.2=cpu*, numpy<1.24, setuptools<60]
    pip: [numpy<1.24, scipy<1.11, pandas<2.1, scikit-learn<1.4,
          wheel, pytest-runner, torch-geometric==2.0.4, dgl==0.9.1]
    source: [torch-scatter==2.0.9, torch-sparse==0.6.13, torch-cluster==1.6.0]
  torch2.1:
    conda: [python=3.11, pytorch=2.1.2=cpu*, pytorch_scatter=2.1.2=cpu*, pytorch_sparse=0.6.18,
            pytorch_cluster=1.6.3, dgl=2.0.0=py311h9319c5f_0, numpy<2, setuptools<70]
    pip: [numpy<2, torch-geometric==2.4.0, pandas, pydantic]
    pip_no_deps: [torchdata==0.7.1]
  torch2.3:
    conda: [python=3.11, pytorch=2.3.1=cpu*, pytorch_geometric=2.6.1, pytorch_scatter=2.1.2=cpu*,
            pytorch_sparse=0.6.18=py311h875c0dd_2, pytorch_cluster=1.6.3=py311h33839dc_4,
            dgl=2.3.0=py311*]
    pip: [pandas, pydantic]
    pip_no_deps: [torchdata==0.7.1]
  torch2.3-dgl2.2:
    conda: [python=3.10, pytorch=2.3.1=cpu*, dgl=2.2.1]
    pip: [pandas, pydantic]
    pip_no_deps: [torchdata==0.7.1]
  torch2.7:
    conda: [python=3.11, pytorch=2.7.1=cpu*, pytorch_geometric=2.7.0, pytorch_scatter=2.1.2=cpu*,
            pytorch_sparse=0.6.18, pytorch_cluster=1.6.3, pyg-lib=0.4.0]
    pip: [fpsample, pykdtree, matplotlib]  # for the benchmarks
  # The last PyG that takes its point-cloud ops from torch_cluster, without that package.
  pip-pyg2.7:
    conda: [python=3.11]
    pip: [torch==2.13.0, torch-geometric==2.7.0, scipy]
  pip:
    conda: [python=3.11]
    pip: [torch==2.13.0, torch-geometric==2.8.1, dgl==2.1.0, triton==3.6.0, pandas, pydantic,
          pymetis]
  # The oldest releases on which most patches apply.
  pip-floors:
    conda: [python=3.11]
    pip: [torch==2.13.0, torch-geometric==2.3.1, dgl==1.1.3, pymetis]
  # The newest Python with a CPU build of torch. That build has no MKL.
  python3.14:
    conda: [python=3.14, pytorch=2.10.0=cpu_generic*]
    pip: [torch-geometric==2.8.1, pymetis, networkx, pandas, psutil, pydantic, scipy, setuptools]
    pip_for_3_12: [dgl==2.1.0]
