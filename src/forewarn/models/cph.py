"""The linear Cox model with a ridge penalty."""

from itertools import count
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat
from scipy.optimize import minimize
from torch import Tensor

from forewarn.arrays import Floats
from forewarn.errors import FitError
from forewarn.models.cox import cox_fit, efron_loss
from forewarn.models.export import dense_graph
from forewarn.models.model import Model, Span
from forewarn.models.task import Fit, Task
from forewarn.models.training import batches_of

STEPS_A_REPORT = 10


class Cph(Model):
    penalty: NonNegativeFloat
    horizon: Span

    def fit(self, task: Task) -> Fit:
        return linear_fit(fit_coefficients(task, self.penalty), task, self.horizon)


def linear_fit(coefficients: Floats, task: Task, horizon: float) -> Fit:
    weights = coefficients.astype(np.float32)[None]
    return cox_fit(
        lambda x: x @ weights.T, lambda: dense_graph([(weights, np.zeros(1))]), task, horizon
    )


def fit_coefficients(task: Task, penalty: float) -> Floats:
    """Minimise Efron's loss + penalty · ‖β‖² / 2. It is convex, so L-BFGS on all examples does."""
    examples, validation = batches_of(task)
    # Lagged signals are nearly collinear. The events' covariance is close to the Hessian, and in
    # coordinates that whiten it a few dozen steps suffice.
    share = examples.weight * (examples.event + examples.event.mean() / 10) / examples.weight.sum()
    centred = (examples.x - share @ examples.x / share.sum()) * share.sqrt()[:, None]
    variances, directions = torch.linalg.eigh((centred.T @ centred).double())
    whiten = directions / (variances.clamp(min=0) + penalty + 1e-6 * variances.max()).sqrt()

    x = examples.x.double()  # the line search stalls on float32's rounding
    steps = count(1)

    def coefficients(point: Floats | Tensor) -> Tensor:
        return whiten @ torch.as_tensor(point, device=whiten.device)[:, None]

    def objective(values: Floats) -> tuple[float, Floats]:
        beta = coefficients(point := torch.tensor(values, requires_grad=True))
        value = efron_loss(x @ beta, examples) + penalty * beta.square().sum() / 2
        if not value.isfinite():
            raise FitError("The fit diverged. Raise model.penalty.")
        return value.item(), torch.autograd.grad(value, point)[0].numpy()

    def report(reached: Any) -> None:
        logits = validation.x @ coefficients(reached.x).float()
        task.report(reached.fun, float(efron_loss(logits, validation)))

    def after_step(intermediate_result: Any) -> None:  # SciPy goes by the argument's name
        if next(steps) % STEPS_A_REPORT == 0:
            report(intermediate_result)

    # SciPy's, since importing torch.optim takes longer than this fit.
    options = {"maxiter": 200, "maxcor": 50, "ftol": 1e-7 * float(share.sum()), "gtol": 1e-9}
    start = np.zeros(len(whiten))
    best = minimize(
        objective, start, method="L-BFGS-B", jac=True, callback=after_step, options=options
    )
    report(best)
    return coefficients(best.x)[:, 0].cpu().numpy()
