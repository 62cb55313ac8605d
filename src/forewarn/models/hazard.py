"""A discrete-time hazard over log-spaced intervals, from boosted trees and a sparse perceptron.

The trees find sharp precursors, and the perceptron the smooth dependence on the operating point.
Both maximise the same piecewise-exponential likelihood, and their log hazards are averaged.
"""

from functools import partial

import numpy as np
import torch
from onnx import helper
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from forewarn.arrays import Floats
from forewarn.models.boosting import Boosting, boost_rates, trees_of
from forewarn.models.export import dense_nodes, graph, trees_node
from forewarn.models.model import Model, Span
from forewarn.models.task import Examples, Fit, Task
from forewarn.models.training import Batch, Training, as_function, layers_of, perceptron, train
from forewarn.predictor.piecewise import DiscreteHazard, log_spaced_knots
from forewarn.settings.checking import Share


class Hazard(Training, Boosting, Model):
    intervals: PositiveInt
    width: PositiveInt
    sparsity: NonNegativeFloat
    tree_share: Share
    horizon: Span

    def fit(self, task: Task) -> Fit:
        knots = log_spaced_knots(task.tick, task.limit, self.intervals)
        edges = torch.tensor(knots, dtype=torch.float32)

        def targets(examples: Examples) -> tuple[Floats, Floats]:
            duration, event = torch.tensor(examples.duration).float(), torch.tensor(examples.event)
            happened, lived = outcomes(duration, event, edges)
            return happened.numpy(), lived.numpy()

        happened, lived = targets(task.train)
        overall = np.log((task.train.weight @ happened + 0.5) / (task.train.weight @ lived + 1))
        compress = Compress(task.train.x)
        layers = perceptron(
            [task.train.x.shape[1], self.width, self.width, len(overall)], task.seed
        )
        with torch.no_grad():
            layers[-1].get_parameter("weight").mul_(0.1)
            layers[-1].get_parameter("bias").copy_(torch.tensor(overall))
        smooth = nn.Sequential(compress, layers)
        train(smooth, partial(hazard_loss, knots=edges), task, self, sparsity=self.sparsity)
        boosters = boost_rates(task, (happened, lived), targets(task.validation), overall, self)
        share = self.tree_share

        def network(features: Floats) -> Floats:
            sharp = overall + np.column_stack(
                [it.predict(features, raw_score=True) for it in boosters]
            )
            return (share * sharp + (1 - share) * as_function(smooth)(features)).astype(np.float32)

        def export() -> bytes:
            dense, constants = dense_nodes(layers_of(layers), "compressed", "smooth")
            outputs = [f"sharp{interval}" for interval in range(len(boosters))]
            nodes = [
                helper.make_node("Sub", ["features", "center"], ["centred"]),
                helper.make_node("Div", ["centred", "spread"], ["scaled"]),
                helper.make_node("Asinh", ["scaled"], ["compressed"]),
                *dense,
                *(
                    trees_node(trees_of(booster, share), share * start, output)
                    for booster, start, output in zip(boosters, overall, outputs, strict=True)
                ),
                helper.make_node("Concat", outputs, ["sharp"], axis=1),
                helper.make_node("Mul", ["smooth", "smooth_share"], ["weighted"]),
                helper.make_node("Add", ["weighted", "sharp"], ["raw"]),
            ]
            constants |= {name: buffer.numpy() for name, buffer in compress.named_buffers()}
            constants["smooth_share"] = np.array([1 - share], dtype=np.float32)
            return graph(nodes, constants, task.train.x.shape[1])

        return Fit(network, export, DiscreteHazard(knots, self.horizon))


class Compress(nn.Module):
    """asinh of the distance from the median: precursors span decades, and so do glitches."""

    center: Tensor
    spread: Tensor

    def __init__(self, x: Floats) -> None:
        super().__init__()
        some = x[:: len(x) // 4000 + 1]
        center = np.median(some, axis=0)
        spread = 3 * np.percentile(np.abs(some - center), 75, axis=0)
        self.register_buffer("center", torch.tensor(center, dtype=torch.float32))
        self.register_buffer(
            "spread", torch.tensor(np.where(spread, spread, 1), dtype=torch.float32)
        )

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.center) / self.spread).asinh()


def outcomes(duration: Tensor, event: Tensor, knots: Tensor) -> tuple[Tensor, Tensor]:
    """For each interval: whether the event fell in it, and the share of it that was lived."""
    lived = (duration[:, None] - knots[:-1]) / knots.diff()
    return event[:, None] * ((lived > 0) & (lived <= 1)), lived.clamp(0, 1)


def hazard_loss(log_hazard: Tensor, batch: Batch, knots: Tensor) -> Tensor:
    """Σ (lived · h − event · ln h) over the intervals."""
    happened, lived = outcomes(batch.duration, batch.event, knots.to(log_hazard.device))
    terms = lived * log_hazard.clamp(max=10).exp() - happened * log_hazard.clamp(max=10)
    return terms.sum(dim=1) @ batch.weight / batch.weight.sum()
