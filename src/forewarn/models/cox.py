"""What the two Cox models share: Efron's partial likelihood and Breslow's baseline."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from forewarn.models.task import Fit, Task
from forewarn.models.training import Batch
from forewarn.predictor.chain import Network
from forewarn.predictor.piecewise import LARGEST_LOG, Cox, log_spaced_knots

KNOTS = 64


def efron_loss(raw: Tensor, batch: Batch) -> Tensor:
    """The negative partial log-likelihood for each unit of weight.

    At a time with d events of mean weight w̄, with R = Σ w·e^g over all who are at risk and E the
    same over the events, the log-likelihood gains Σ w·g − w̄ · Σ_{l<d} ln(R − (l/d)·E).
    """
    log_ratio = raw[:, 0].double()
    log_ratio = (log_ratio - log_ratio.detach().max()).clamp(min=-600)
    hazard = batch.weight * log_ratio.exp()
    _, time, sizes = batch.duration.unique_consecutive(return_inverse=True, return_counts=True)
    events = batch.event.nonzero()[:, 0]
    when, weight = time[events], batch.weight[events].double()

    def over_ties(values: Tensor) -> Tensor:
        return values.new_zeros(len(sizes)).index_add(0, when, values)[when]

    tied = over_ties(torch.ones_like(weight))
    place = torch.arange(len(events), device=raw.device) - torch.searchsorted(when, when)
    at_risk = hazard.cumsum(0)[sizes.cumsum(0)[when] - 1] - place / tied * over_ties(hazard[events])
    total = batch.weight.sum()  # risk sets as shares of it make batches of any size comparable
    gain = weight * log_ratio[events] - over_ties(weight) / tied * (at_risk / total).log()
    return -gain.sum() / total


def cox_fit(network: Network, export: Callable[[], bytes], task: Task, horizon: float) -> Fit:
    """Add Breslow's H₀(t) = Σ w / R over the events up to t to a fitted log hazard ratio."""
    examples = task.train
    order = np.argsort(examples.duration)
    duration, event, weight = (
        column[order] for column in (examples.duration, examples.event, examples.weight)
    )
    log_ratio = network(examples.x)[order, 0].astype(np.float64).clip(-LARGEST_LOG, LARGEST_LOG)
    at_risk = np.cumsum((weight * np.exp(log_ratio))[::-1])[::-1][duration.searchsorted(duration)]
    accrued = np.concatenate([[0], np.cumsum(event * weight / at_risk)])
    knots = log_spaced_knots(task.tick, task.limit, KNOTS)
    baseline = np.diff(accrued[duration.searchsorted(np.array(knots) * (1 + 1e-9), "right")])
    return Fit(network, export, Cox(knots, baseline, horizon))
