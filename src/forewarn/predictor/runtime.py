"""Running an exported network."""

import os
from functools import cached_property
from typing import Any

from forewarn.arrays import Floats
from forewarn.threads import thread_budget


class OnnxNetwork:
    """`features` (float32, ticks × width) in, `raw` (float32, ticks × outputs) out."""

    def __init__(self, model: bytes) -> None:
        self.model = model

    def __call__(self, features: Floats) -> Floats:
        return self._batch_session.run(["raw"], {"features": features})[0]

    def step(self, features: Floats) -> Floats:
        """The same on the calling thread alone: waking others would cost more than one slice."""
        return self._step_session.run(["raw"], {"features": features})[0]

    @cached_property
    def _batch_session(self) -> Any:
        return self._session(thread_budget())

    @cached_property
    def _step_session(self) -> Any:
        return self._session(1)

    def _session(self, threads: int) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
