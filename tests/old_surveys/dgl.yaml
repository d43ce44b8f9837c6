# Differences from the surveyed releases that need no row in old_names.csv, by their reason.

The parameters at its end were keyword-only then too:
  - dgl.core:invoke_edge_udf(...)
  - dgl.core:invoke_gspmm(...)
  - dgl.core:invoke_node_udf(...)
  - dgl.core:invoke_udf_reduce(...)
  - dgl.dataloading:random_walk(...)
  - dgl.multiprocessing:Process(...)
  - dgl.nn.pytorch:GNNExplainer(...)
  - dgl.nn.pytorch:HGTConv.forward(...)
  - dgl.nn.pytorch:HeteroGNNExplainer(...)
  - dgl.nn.pytorch:RelGraphConv.forward(...)
  - dgl.ops:gather_mm(...)
  - dgl.sampling:random_walk(...)
  - dgl.utils:set_new_frames(...)
  - dgl:DGLGraph.in_subgraph(...)
  - dgl:DGLGraph.khop_in_subgraph(...)
  - dgl:DGLGraph.khop_out_subgraph(...)
  - dgl:DGLGraph.out_subgraph(...)
  - dgl:DGLGraph.reverse(...)
  - dgl:broadcast_edges(...)
  - dgl:broadcast_nodes(...)
  - dgl:in_subgraph(...)
  - dgl:khop_in_subgraph(...)
  - dgl:khop_out_subgraph(...)
  - dgl:max_edges(...)
  - dgl:max_nodes(...)
  - dgl:mean_edges(...)
  - dgl:mean_nodes(...)
  - dgl:out_subgraph(...)
  - dgl:readout_edges(...)
  - dgl:readout_nodes(...)
  - dgl:reverse(...)
  - dgl:softmax_edges(...)
  - dgl:softmax_nodes(...)
  - dgl:sum_edges(...)
  - dgl:sum_nodes(...)

The survey saw a decorator's parameters, and the function's own are unchanged:
  - dgl:DGLGraph.add_edge(...)
  - dgl:DGLGraph.add_edge(g)
  - dgl:DGLGraph.add_edges(...)
  - dgl:DGLGraph.add_edges(g)
  - dgl:DGLGraph.add_nodes(...)
  - dgl:DGLGraph.add_nodes(g)
  - dgl:DGLGraph.remove_edges(...)
  - dgl:DGLGraph.remove_edges(g)
  - dgl:DGLGraph.remove_nodes(...)
  - dgl:DGLGraph.remove_nodes(g)
  - dgl:unbatch_hetero(...)

Today's constructor takes any keyword, and warns that it ignores it:
  - dgl:DGLGraph(...)
  - dgl:DGLGraph(batch_num_edges)
  - dgl:DGLGraph(batch_num_nodes)
  - dgl:DGLGraph(edge_frame)
  - dgl:DGLGraph(multigraph)
  - dgl:DGLGraph(node_frame)
  - dgl:DGLGraph(parent)
  - dgl:DGLGraph(readonly)
  - dgl:DGLGraph(sort_csr)
  - dgl:DGLGraphStale(...)
  - dgl:DGLGraphStale(batch_num_edges)
  - dgl:DGLGraphStale(batch_num_nodes)
  - dgl:DGLGraphStale(edge_frame)
  - dgl:DGLGraphStale(multigraph)
  - dgl:DGLGraphStale(node_frame)
  - dgl:DGLGraphStale(parent)
  - dgl:DGLGraphStale(readonly)
  - dgl:DGLGraphStale(sort_csr)

Each instance has the attribute today:
  - dgl.data.rdf:AIFB.affiliation
  - dgl.data.rdf:AIFB.employs
  - dgl.data.rdf:AM.material
  - dgl.data.rdf:AM.objectCategory
  - dgl.data.rdf:BGS.lith
  - dgl.data.rdf:MUTAG.is_mutagenic
  - dgl.data.rdf:MUTAG.rdf_domain
  - dgl.data.rdf:MUTAG.rdf_subclassof
  - dgl.data.rdf:MUTAG.rdf_type

The call binds today with another meaning for a rare argument by position, so nothing tells it from a new call:
  - dgl.data.rdf:AIFB(...)
  - dgl.data.rdf:AM(...)
  - dgl.data.rdf:BGS(...)
  - dgl.data.rdf:MUTAG(...)
  - dgl.data:SST(...)
  - dgl.nn.pytorch:ChebConv(...)
  - dgl:to_bidirected(...)

The old keywords work; their places came after today's keywords for the same thing:
  - dgl:batch(...)

A name that the module only imported for itself:
  - dgl.dataloading:batch
  - dgl.geometry.pytorch:DGLError
  - dgl.geometry.pytorch:farthest_point_sampler(...)
  - dgl.geometry.pytorch:farthest_point_sampler(batch_size)
  - dgl.geometry.pytorch:farthest_point_sampler(data)
  - dgl.geometry.pytorch:farthest_point_sampler(dist)
  - dgl.geometry.pytorch:farthest_point_sampler(result)
  - dgl.geometry.pytorch:farthest_point_sampler(sample_points)
  - dgl.optim.pytorch:expand_as_pair

Internals, which only DGL itself made or called:
  - dgl.base:dgl_warning(msg)
  - dgl.base:dgl_warning(warn_type)
  - dgl.convert:create_from_edges(...)
  - dgl.convert:create_from_edges(restrict_format)
  - dgl.convert:create_from_edges(u)
  - dgl.convert:create_from_edges(v)
  - dgl.convert:create_from_edges(validate)
  - dgl.data.gnn_benckmark:GNNBenchmarkDataset.load_npz
  - dgl.data.heterograph_serialize:save_heterographs(...)
  - dgl.data.rdf:RDFGraphDataset(...)
  - dgl.data.rdf:RDFGraphDataset.load_data_split(...)
  - dgl.data.rdf:RDFGraphDataset.load_raw_tuples(...)
  - dgl.data.rdf:RDFGraphDataset.process_raw_tuples(...)
  - dgl.dataloading:DDPTensorizedDataset.reinforce_type
  - dgl.dataloading:EdgeDataLoader.collator_arglist
  - dgl.dataloading:NodeDataLoader.collator_arglist
  - dgl.dataloading:TensorizedDataset(...)
  - dgl.dataloading:TensorizedDataset.reinforce_type
  - dgl.dataloading:call_once_and_share
  - dgl.dataloading:create_tensorized_dataset(...)
  - dgl.frame:Column(data)
  - dgl.frame:Column(device)
  - dgl.frame:Column(index)
  - dgl.frame:Column(scheme)
  - dgl.frame:Column.update(...)
  - dgl.frame:Column.update(idx)
  - dgl.frame:Column.update(inplace)
  - dgl.geometry.pytorch.edge_coarsening:NeighborMatchingFn
  - dgl.graph:AdaptedDGLGraph
  - dgl.graph:DGLBaseGraph(graph)
  - dgl.graph:mutation
  - dgl.heterograph:AdaptedHeteroGraph
  - dgl.heterograph:infer_ntype_from_dict
  - dgl.heterograph:is_unibipartite
  - dgl.heterograph:merge_frames
  - dgl.heterograph_index:HeteroGraphIndex.edge_id
  - dgl.heterograph_index:HeteroGraphIndex.edge_ids
  - dgl.heterograph_index:HeteroGraphIndex.has_edge_between
  - dgl.heterograph_index:HeteroGraphIndex.has_node
  - dgl.heterograph_index:HeteroGraphIndex.in_degree
  - dgl.heterograph_index:HeteroGraphIndex.nbits
  - dgl.heterograph_index:HeteroGraphIndex.node_subgraph(...)
  - dgl.heterograph_index:HeteroGraphIndex.node_subgraph(relabel_nodes)
  - dgl.heterograph_index:HeteroGraphIndex.out_degree
  - dgl.heterograph_index:HeteroPickleStates.adjs
  - dgl.heterograph_index:HeteroPickleStates.metagraph
  - dgl.heterograph_index:HeteroPickleStates.num_nodes_per_type
  - dgl.heterograph_index:create_unitgraph_from_coo(restrict_format)
  - dgl.heterograph_index:create_unitgraph_from_csr(restrict_format)
  - dgl.ndarray:null
  - dgl.sampling:sample_etype_neighbors(...)
  - dgl.sparse:get_typeid_by_target
  - dgl.sparse:infer_broadcast_shape
  - dgl.sparse:libra2dgl_build_adjlist
  - dgl.sparse:libra2dgl_build_dict
  - dgl.sparse:libra2dgl_set_lr
  - dgl.sparse:libra_vertex_cut
  - dgl.sparse:to_dgl_nd
  - dgl.sparse:to_dgl_nd_for_write
  - dgl.utils:empty_shared_mem
  - dgl.utils:extract_edge_subframes(edges)
  - dgl.utils:extract_node_subframes(nodes)
  - dgl:BatchedDGLHeteroGraph(edge_attrs)
  - dgl:BatchedDGLHeteroGraph(graph_list)
  - dgl:BatchedDGLHeteroGraph(node_attrs)
  - dgl:DGLGraph.sample_etype_neighbors(...)
  - dgl:EdgeBatch(...)
  - dgl:EdgeBatch(canonical_etype)
  - dgl:EdgeBatch(edges)
  - dgl:NodeBatch(...)
  - dgl:TypeCode.DGL_TYPE

Only pickles name them, and the patch for those supplies what they need:
  - dgl.frame:FrameRef.*
  - dgl.nn.pytorch:RelGraphConv.*_message_func
