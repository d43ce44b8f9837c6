"""Classify papers by their authors and citations, with a heterogeneous GraphBolt pipeline."""

import argparse

import gnnguard  # noqa: F401  (first, since DGL may not import without it)

# isort: split
import dgl
import dgl.graphbolt as gb
import torch

NODES, TOPICS = 1200, 4


def same_topic_edges(count):
    """Node i has the topic i % TOPICS."""
    sources = torch.randint(NODES, (count,))
    return sources, torch.randint(NODES // TOPICS, (count,)) * TOPICS + sources % TOPICS


def batches(graph, features, papers, device):
    # DGL 2.2 renamed both the class and the field.
    name = "seed_nodes" if dgl.__version__ < "2.2" else "seeds"
    typed = getattr(gb, "HeteroItemSet", None) or gb.ItemSetDict
    items = typed({"paper": gb.ItemSet((papers, papers % TOPICS), names=(name, "labels"))})
    pipe = gb.ItemSampler(items, 128, shuffle=True).sample_neighbor(graph, [10])
    pipe = pipe.fetch_feature(features, {"author": ["x"], "paper": ["x"]})
    return gb.DataLoader(pipe.copy_to(device))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", type=torch.device, help="such as cuda or mps")
    device = parser.parse_args().device
    torch.manual_seed(0)
    relations = [("author", "writes", "paper"), ("paper", "cites", "paper")]
    edges = {relation: same_topic_edges(9000) for relation in relations}
    graph = gb.from_dglgraph(dgl.heterograph(edges, {"author": NODES, "paper": NODES}))
    topics = torch.eye(TOPICS)[torch.arange(NODES) % TOPICS]
    noisy = {ntype: topics + torch.randn(NODES, TOPICS) for ntype in ("author", "paper")}
    features = gb.BasicFeatureStore(
        {("node", t, "x"): gb.TorchBasedFeature(x) for t, x in noisy.items()}
    )

    model = dgl.nn.HeteroGraphConv(
        {r[1]: dgl.nn.SAGEConv(TOPICS, TOPICS, "mean") for r in relations}
    ).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 0.05)

    def scores(batch):
        inputs = {ntype: x for (ntype, _), x in batch.node_features.items()}
        return model(batch.blocks[0], inputs)["paper"]

    train, test = (
        batches(graph, features, papers, device) for papers in torch.arange(NODES).split(900)
    )
    for _ in range(10):
        for batch in train:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(scores(batch), batch.labels["paper"]).backward()
            optimizer.step()
    right = torch.cat([scores(batch).argmax(1) == batch.labels["paper"] for batch in test])
    print(f"accuracy {right.float().mean():.2f}")
