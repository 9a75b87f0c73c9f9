"""The forest as one of ONNX's tree ensembles."""

from typing import Any

from firtad.deploy.onnx.graph import Values
from firtad.model.forest import SUBTREE, Forest


def grove_sums(forest: Forest, features: Values) -> Values:
    """[groves, rows]. The votes are whole numbers, so their sums are exact in any order."""
    nodes, leaves = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    splits = [*zip(forest.feature.tolist(), forest.threshold.tolist(), forest.votes.tolist(), strict=True)]
    for tree, (start, end) in enumerate(zip([0, *forest.ends], forest.ends, strict=False)):
        grove, wanted, count = int(forest.groves.searchsorted(tree, "right")), [0], 1
        for feature, threshold, votes in reversed(splits[start:end]):  # a split, its high subtree, its low one
            nodes.append((tree, wanted.pop(), feature, "BRANCH_LT", threshold, count, count + 1))
            for vote in votes:
                if vote == SUBTREE:
                    wanted.append(count)
                else:
                    nodes.append((tree, count, 0, "LEAF", 0.0, 0, 0))
                    leaves.append((tree, count, grove, float(vote)))
                count += 1
    fields = "treeids", "nodeids", "featureids", "modes", "values", "truenodeids", "falsenodeids"
    table = dict(zip([f"nodes_{name}" for name in fields], zip(*sorted(nodes), strict=True), strict=True))
    fields_of_leaves = (f"target_{name}" for name in ("treeids", "nodeids", "ids", "weights"))
    table |= zip(fields_of_leaves, zip(*sorted(leaves), strict=True), strict=True)
    rows = features.apply("Transpose")
    return rows.apply("TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=len(forest.groves), **table).apply(
        "Transpose"
    )
