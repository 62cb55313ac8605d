"""Any torch module that gives one logit for each slice, as a model."""

import inspect
import math
from typing import ClassVar, Self

import torch
from pydantic import ConfigDict, model_validator
from torch import Tensor, nn

from forewarn.models.model import Model, Span
from forewarn.models.task import Fit, Task
from forewarn.models.training import Batch, Training, as_function, torch_graph, train
from forewarn.predictor.piecewise import ClassProbability


class TorchModule(Training, Model):
    """It learns whether a disruption comes within the class time.

    The module is made as `module(inputs, **keys)`, with the keys that are not the training's.
    """

    model_config = ConfigDict(extra="allow")
    module: ClassVar[type[nn.Module]]
    class_time: Span

    @model_validator(mode="after")
    def _takes_these_keys(self) -> Self:
        try:
            inspect.signature(self.module).bind(1, **(self.model_extra or {}))
        except TypeError as error:
            raise ValueError(f"{self.module.__name__}(inputs, ...): {error}") from error
        return self

    def fit(self, task: Task) -> Fit:
        examples = task.train
        rate = examples.weight @ examples.labels(self.class_time) / examples.weight.sum()
        torch.manual_seed(task.seed)
        module = self.module(examples.x.shape[1], **(self.model_extra or {}))
        logits = _FromBaseRate(module, math.log(rate / (1 - rate)))
        train(logits, self._loss, task, self)
        network = nn.Sequential(logits, nn.Sigmoid()).eval()
        readout = ClassProbability((0.0, task.limit), self.class_time)
        return Fit(as_function(network), lambda: torch_graph(network, examples.x), readout)

    def _loss(self, logit: Tensor, batch: Batch) -> Tensor:
        label = batch.event * (batch.duration <= self.class_time * (1 + 1e-6))
        losses = nn.functional.binary_cross_entropy_with_logits(
            logit[:, 0], label, reduction="none"
        )
        return losses @ batch.weight / batch.weight.sum()


class _FromBaseRate(nn.Module):
    """Disruptions are rare, and a module that starts at even odds wastes its first epochs."""

    def __init__(self, module: nn.Module, log_odds: float) -> None:
        super().__init__()
        self.module, self.log_odds = module, log_odds

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x).reshape(x.shape[0], 1) + self.log_odds
