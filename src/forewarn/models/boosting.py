"""Gradient-boosted trees for event rates."""

from typing import Any

import lightgbm
import numpy as np
from pydantic import BaseModel, PositiveFloat, PositiveInt

from forewarn.arrays import Floats
from forewarn.models.export import Tree
from forewarn.models.model import PositiveShare
from forewarn.models.task import Task
from forewarn.threads import thread_budget

PATIENCE = 20  # rounds


class Boosting(BaseModel):
    rounds: PositiveInt
    leaves: PositiveInt
    shrinkage: PositiveFloat
    leaf_penalty: PositiveFloat
    split_features: PositiveShare


def boost_rates(
    task: Task,
    training: tuple[Floats, Floats],
    validation: tuple[Floats, Floats],
    overall: Floats,
    params: Boosting,
) -> list[lightgbm.Booster]:
    """For each column of (events, exposure), trees for the log rate's excess over `overall`."""
    settings = {
        "objective": "poisson",
        "learning_rate": params.shrinkage,
        "num_leaves": max(params.leaves, 2),
        "lambda_l2": params.leaf_penalty,
        "feature_fraction": params.split_features,
        "min_data_in_leaf": 40,
        "max_delta_step": 3,
        "poisson_max_delta_step": 0.1,
        "max_bin": 63,
        "use_missing": False,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "seed": task.seed,
        "num_threads": thread_budget(),
        "verbose": -1,
    }
    # Binning is the same for every column, so it is done once.
    learn = lightgbm.Dataset(task.train.x, params=settings).construct()
    judge = lightgbm.Dataset(task.validation.x, reference=learn, params=settings).construct()
    sets = [(learn, task.train.weight, *training), (judge, task.validation.weight, *validation)]
    boosters = []
    for column, start in enumerate(overall):
        for data, weight, events, exposure in sets:
            # The floor keeps an interval that nobody reaches from dividing by zero.
            lived = np.maximum(exposure[:, column], 1e-6)
            rate = events[:, column] / lived
            data.set_label(rate if rate.any() else rate + 1e-9)
            data.set_field("weight", weight * lived)
            data.set_init_score(np.full(len(lived), start))
        stop = lightgbm.early_stopping(PATIENCE, verbose=False)
        boosters.append(lightgbm.train(settings, learn, params.rounds, [judge], callbacks=[stop]))
    return boosters


def trees_of(booster: lightgbm.Booster, scale: float) -> list[Tree]:
    return [_flat(tree["tree_structure"], scale) for tree in booster.dump_model()["tree_info"]]


def _flat(root: dict[str, Any], scale: float) -> Tree:
    nodes, rows = [root], []
    for node in nodes:  # which grows as branches are met
        if "leaf_value" in node:
            rows.append((0, 0.0, -1, -1, scale * node["leaf_value"]))
        else:
            rows.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0.0))
            nodes += [node["left_child"], node["right_child"]]
    feature, threshold, left, right, value = map(np.array, zip(*rows, strict=True))
    return Tree(feature, threshold, left, right, value)
