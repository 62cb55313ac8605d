"""The Cox model with a perceptron for its log hazard ratio."""

from pydantic import PositiveInt

from forewarn.models.cox import cox_fit, efron_loss
from forewarn.models.export import dense_graph
from forewarn.models.model import Model, Span
from forewarn.models.task import Fit, Task
from forewarn.models.training import Training, as_function, layers_of, perceptron, train


class Dcph(Training, Model):
    depth: PositiveInt
    width: PositiveInt
    horizon: Span

    def fit(self, task: Task) -> Fit:
        network = perceptron([task.train.x.shape[1], *[self.width] * self.depth, 1], task.seed)
        train(network, efron_loss, task, self)
        return cox_fit(
            as_function(network), lambda: dense_graph(layers_of(network)), task, self.horizon
        )
