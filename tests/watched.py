"""A small detector, and a watch on a clock that the test turns."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
from onnx import TensorProto, helper

from forewarn.predictor.anomaly import Reconstruction
from forewarn.predictor.chain import Chain
from forewarn.predictor.clocking import Clocking
from forewarn.predictor.features import Window
from forewarn.predictor.policy import Policy
from forewarn.predictor.predictor import Predictor
from forewarn.predictor.runtime import OnnxNetwork
from forewarn.predictor.scaling import Scaling
from forewarn.watching.watch import Options, Watch

START = 1_700_000_000.0
CHANNELS = ("a", "b", "c")


def detector(tick=1.0, error="squared", hold=0.0, ages=(10, 10, 10), averages=None):
    """A channel's score is the mean square of its last two readings. It alarms above 10."""
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 6])]
        for name in ("features", "raw")
    ]
    graph = helper.make_graph([helper.make_node("Identity", ["features"], ["raw"])], "same", *ends)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    chain = Chain(
        Clocking(tick, CHANNELS, longest_ages=ages, gathers=True, averages=averages or {}),
        Scaling(np.zeros(3), np.ones(3)),
        Window(2),
        OnnxNetwork(model.SerializeToString()),
        Reconstruction(CHANNELS, error),
        hold,
    )
    return Predictor(chain, Policy(10.0), {})


def log(rows=300, step=1.0, seed=0):
    values = np.random.default_rng(seed).uniform(-1, 1, (rows, 3)).round(5)
    return pd.DataFrame(
        {"time": START + step * np.arange(rows)} | dict(zip(CHANNELS, values.T, strict=True))
    )


def append(path, content):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False, header=not Path(path).exists())
    with Path(path).open("ab") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def brief(events):
    """Each event's kind, channel or reason, and seconds from the start."""
    return [
        (it["event"], *filter(None, (it.get("reason"), it["channel"])), round(it["time"] - START))
        for it in events
    ]


def assert_risks_equal(file, predicted):
    found = pd.read_csv(file)
    assert found.shot.tolist() == predicted.shot.tolist()
    np.testing.assert_allclose(found.time, predicted.time, rtol=0, atol=1e-5)
    np.testing.assert_allclose(found.risk, predicted.risk, rtol=1e-4, atol=1e-6)


class Watched:
    """Of the folder `logs`, in the current one. It is never told to save, as if it were killed."""

    def __init__(self, predictor=None, source=Path("logs"), **options):
        Path("logs").mkdir(exist_ok=True)
        self.predictor, self.now, self.events = predictor or detector(), 0.0, []
        self.options = Options(source, Path("state"), risks=Path("risks.csv"), **options)
        self.closing = contextlib.ExitStack()
        self.restart()

    def restart(self):
        self.closing.close()
        with self._listening(), contextlib.ExitStack() as closing:
            self.watch = Watch(self.predictor, self.options, closing, self.now)
            self.closing = closing.pop_all()

    def poll(self, seconds=1.0):
        self.now += seconds
        with self._listening():
            self.watch.poll(self.now)

    def assert_as_predicted(self, data):
        assert_risks_equal("risks.csv", self.predictor.predict(data))

    @contextlib.contextmanager
    def _listening(self):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                yield
            finally:
                self.events += map(json.loads, printed.getvalue().splitlines())
