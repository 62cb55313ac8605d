"""Models as a user would write them, in a package of their own."""

from typing import Literal

import numpy as np
from torch import nn

from forewarn.models import Model, Span
from forewarn.models.cph import linear_fit


class DropoutNet(nn.Sequential):
    def __init__(self, inputs, widths, dropout, activation):
        layers = []
        for width in widths:
            layers += [nn.Linear(inputs, width), nn.BatchNorm1d(width), getattr(nn, activation)()]
            inputs = width
        super().__init__(*layers, nn.Dropout(dropout), nn.Linear(inputs, 1))


class Contrast(Model):
    """A Cox model along the line from the usual slice to those just before a disruption."""

    horizon: Span
    average: Literal["mean", "median"]
    offset: float = 0.0

    def fit(self, task):
        x, average = task.train.x, getattr(np, self.average)
        line = average(x[task.train.labels(self.horizon)], axis=0) - average(x, axis=0)
        return linear_fit((line + self.offset) / np.linalg.norm(line), task, self.horizon)
