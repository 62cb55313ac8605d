"""The ring paper's autoencoder, which learns to reproduce normal operation."""

from typing import Literal

import numpy as np
import torch
from onnx import helper
from pydantic import PositiveInt
from torch import Tensor, nn

from forewarn.models.export import dense_nodes, graph
from forewarn.models.model import Model
from forewarn.models.task import Fit, Task
from forewarn.models.training import Batch, Training, as_function, layers_of, perceptron, train
from forewarn.predictor.anomaly import Reconstruction

PAPER_CHANNELS = 80
PAPER_WIDTHS = (60, 50, 40, 30, 20, 10)


class Autoencoder(Training, Model):
    gives_survival = False
    feature_kinds = ("present", "window", "multiscale")
    latent: PositiveInt  # for 80 channels; it scales with the other widths
    error: Literal["rms", "squared"]

    def fit(self, task: Task) -> Fit:
        inputs = task.train.x.shape[1]
        autoencoder = perceptron(layer_widths(inputs, self.latent), task.seed)
        for layer in list(autoencoder)[:-1:2]:
            # Under torch's default start the signal fades away over fourteen layers.
            assert isinstance(layer, nn.Linear)
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.constant_(layer.bias, 0.1)
        network = Residual(autoencoder)
        train(network, _mean_square, task, self)
        readout = Reconstruction(task.signals, self.error)
        return Fit(as_function(network), lambda: _export(network, inputs), readout)


class Residual(nn.Module):
    """The reconstruction minus the input; 0 for a channel with no reading."""

    def __init__(self, autoencoder: nn.Module) -> None:
        super().__init__()
        self.autoencoder = autoencoder

    def forward(self, x: Tensor) -> Tensor:
        filled = x.nan_to_num()
        return torch.where(x.isnan(), 0.0, self.autoencoder(filled) - filled)


def layer_widths(channels: int, latent: int) -> list[int]:
    # ReLU layers of one or two units die at once, so small plants get a few more.
    hidden = [max(round(width * channels / PAPER_CHANNELS), 8) for width in PAPER_WIDTHS]
    waist = max(round(latent * channels / PAPER_CHANNELS), min(2, channels - 1), 1)
    return [channels, *hidden, waist, *hidden[::-1], channels]


def _mean_square(residual: Tensor, batch: Batch) -> Tensor:
    return residual.square().mean()


def _export(network: Residual, channels: int) -> bytes:
    dense, constants = dense_nodes(layers_of(network), "filled", "rebuilt")
    nodes = [
        helper.make_node("IsNaN", ["features"], ["missing"]),
        helper.make_node("Where", ["missing", "zero", "features"], ["filled"]),
        *dense,
        helper.make_node("Sub", ["rebuilt", "filled"], ["residual"]),
        helper.make_node("Where", ["missing", "zero", "residual"], ["raw"]),
    ]
    return graph(nodes, constants | {"zero": np.zeros(1, dtype=np.float32)}, channels)
