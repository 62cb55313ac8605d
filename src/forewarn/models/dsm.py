"""Deep Survival Machines (Nagpal, Li and Dubrawski, 2021)."""

import math
from functools import partial
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from forewarn.models.export import dense_graph
from forewarn.models.model import Model, PositiveShare, Span
from forewarn.models.task import Examples, Fit, Task
from forewarn.models.training import Batch, Training, as_function, layers_of, perceptron, train
from forewarn.predictor.mixture import LARGEST_LOCATION, LARGEST_LOG_SPREAD, Mixture


class Dsm(Training, Model):
    depth: PositiveInt
    width: PositiveInt
    components: PositiveInt
    family: Literal["weibull", "lognormal"]
    temperature: PositiveFloat
    lower_bound: bool
    discount: PositiveShare
    horizon: Span

    def fit(self, task: Task) -> Fit:
        widths = [task.train.x.shape[1], *[self.width] * self.depth, 3 * self.components]
        network = perceptron(widths, task.seed)
        head = network[-1]
        assert isinstance(head, nn.Linear)
        _start_from_marginal(head, task.train, self)
        judge = partial(mixture_loss, family=self.family, temperature=self.temperature)
        loss = partial(judge, lower_bound=self.lower_bound, discount=self.discount)
        train(network, loss, task, self, judge)
        with torch.no_grad():
            head.weight[: self.components] /= self.temperature
            head.bias[: self.components] /= self.temperature
        readout = Mixture(self.family, task.limit, self.horizon)
        return Fit(as_function(network), lambda: dense_graph(layers_of(network)), readout)


def mixture_loss(
    raw: Tensor,
    batch: Batch,
    family: str,
    temperature: float,
    lower_bound: bool = False,
    discount: float = 1.0,
) -> Tensor:
    """−ln Σ πₖ fₖ(t) for an event, and −discount · ln Σ πₖ Sₖ(t) for a censored slice.

    The lower bound moves the logarithm inside the sum.
    """
    logits, location, log_spread = raw.chunk(3, dim=1)
    location = location.clamp(-LARGEST_LOCATION, LARGEST_LOCATION)
    log_spread = log_spread.clamp(-LARGEST_LOG_SPREAD, LARGEST_LOG_SPREAD)
    log_time, event = batch.duration.log()[:, None], batch.event[:, None]
    z = (log_time - location) * (-log_spread).exp()
    if family == "weibull":
        # Past z = 10 the exponential goes on as a straight line: finite, but still pushing back.
        capped = z.clamp(max=10)
        log_likelihood = event * capped - capped.exp() * (1 + z - capped)
    else:
        z = z.clamp(-100, 100)
        log_density = -(z**2 + math.log(2 * math.pi)) / 2
        log_likelihood = torch.where(event > 0, log_density, torch.special.log_ndtr(-z))
    log_likelihood = log_likelihood - event * (log_spread + log_time)
    log_share = (logits / temperature).log_softmax(dim=1)
    if lower_bound:
        mixed = (log_share.exp() * log_likelihood).sum(dim=1)
    else:
        mixed = (log_share + log_likelihood).logsumexp(dim=1)
    weight = batch.weight * (batch.event + discount * (1 - batch.event))
    return -(weight @ mixed) / batch.weight.sum()


def _start_from_marginal(head: nn.Linear, examples: Examples, params: Dsm) -> None:
    """One component starts at the overall event rate, and the others at ever shorter lives."""
    weight, duration, event = examples.weight, examples.duration, examples.event
    mean_life = weight @ duration / np.maximum(weight @ event, 1.0)
    short_life = np.quantile(duration[event] if event.any() else duration, 0.1)
    locations = np.linspace(math.log(mean_life), math.log(short_life), params.components)
    logits = np.where(np.arange(params.components), -3.0 * params.temperature, 0.0)
    with torch.no_grad():
        head.weight *= 0.1
        head.bias.copy_(torch.tensor(np.concatenate([logits, locations, 0 * locations])))
