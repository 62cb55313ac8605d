"""A random forest that tells whether a disruption comes within the class time."""

from typing import Literal

import numpy as np
from pydantic import PositiveInt
from sklearn.ensemble import RandomForestClassifier

from forewarn.arrays import Floats
from forewarn.models.export import Tree, graph, trees_node
from forewarn.models.model import Model, PositiveShare, Span
from forewarn.models.task import Fit, Task
from forewarn.predictor.piecewise import ClassProbability
from forewarn.threads import thread_budget

LEVELS = 8  # for each e-fold of a feature's distance from its median


class Forest(Model):
    class_time: Span
    trees: PositiveInt
    leaf_size: PositiveInt
    split_features: PositiveShare
    criterion: Literal["gini", "entropy"]
    most_leaves: PositiveInt
    slices_per_tree: PositiveInt

    def fit(self, task: Task) -> Fit:
        examples = task.train
        positive = examples.labels(self.class_time)
        # Sorting is most of the cost, and is far quicker on few distinct values. The levels are
        # finest in the bulk of a feature and still resolve its tails.
        low, middle, high = np.percentile(
            examples.x[:: len(examples) // 4000 + 1], [10, 50, 90], axis=0
        )
        spread = np.where(high > low, high - low, 1.0) / 4
        levels = np.empty_like(examples.x, order="F")
        for index, column in enumerate(examples.x.T):
            levels[:, index] = np.rint(
                LEVELS * np.arcsinh((column - middle[index]) / spread[index])
            )

        # The trees grow on the sample as it is, rich in disruptions. Given the weights,
        # scikit-learn would draw by them and undo that.
        forest = RandomForestClassifier(
            self.trees,
            criterion=self.criterion,
            min_samples_leaf=self.leaf_size,
            max_features=self.split_features,
            max_leaf_nodes=self.most_leaves,
            max_samples=min(self.slices_per_tree, len(examples)),
            random_state=task.seed,
            n_jobs=thread_budget(),
        ).fit(levels, positive)
        for estimator in forest.estimators_:
            feature, threshold = estimator.tree_.feature.clip(0), estimator.tree_.threshold
            threshold[:] = middle[feature] + spread[feature] * np.sinh(threshold / LEVELS)

        # The weights enter here, so that each leaf holds the rate among all slices.
        trees = []
        for estimator, leaves in zip(forest.estimators_, forest.apply(examples.x).T, strict=True):
            nodes = estimator.tree_
            total = np.bincount(leaves, examples.weight, nodes.node_count)
            rate = np.bincount(leaves, examples.weight * positive, len(total)) / np.maximum(
                total, 1
            )
            nodes.value[:, 0] = np.stack([1 - rate, rate], axis=1)
            branches = (nodes.feature, nodes.threshold, nodes.children_left, nodes.children_right)
            trees.append(Tree(*branches, value=rate / self.trees))

        def network(features: Floats) -> Floats:
            return forest.predict_proba(features)[:, 1:].astype(np.float32)

        return Fit(
            network,
            lambda: graph([trees_node(trees, 0.0)], {}, forest.n_features_in_),
            ClassProbability((0.0, task.limit), self.class_time),
        )
