"""The Cox model with a perceptron for its log hazard ratio."""

from dataclasses import dataclass

from forewarn.models.cox import cox_fit, efron_loss
from forewarn.models.export import dense_graph
from forewarn.models.task import Fit, Task
from forewarn.models.training import Training, as_function, layers_of, perceptron, train


@dataclass(frozen=True, kw_only=True)
class Params(Training):
    depth: int
    width: int
    horizon: float


def fit(task: Task, params: Params) -> Fit:
    network = perceptron([task.train.x.shape[1], *[params.width] * params.depth, 1], task.seed)
    train(network, efron_loss, task, params)
    return cox_fit(
        as_function(network), lambda: dense_graph(layers_of(network)), task, params.horizon
    )
