"""Running an exported network."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from forewarn.arrays import Floats
from forewarn.threads import thread_budget

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import

import onnxruntime

onnxruntime.disable_telemetry_events()


class OnnxNetwork:
    """`features` (float32, ticks × width) in, `raw` (float32, ticks × outputs) out."""

    def __init__(self, model: bytes) -> None:
        self.model = model

    def __call__(self, features: Floats) -> Floats:
        return self._batch_session.run(["raw"], {"features": features})[0]

    def stepper(self, width: int) -> Callable[[Floats], Floats]:
        """The same for one slice at a time, on the calling thread and in buffers of its own.

        Each result is overwritten by the next.
        """
        session, features = self._step_session, np.zeros((1, width), dtype=np.float32)
        raw = session.run(["raw"], {"features": features})[0].copy()
        binding = session.io_binding()
        binding.bind_ortvalue_input("features", onnxruntime.OrtValue.ortvalue_from_numpy(features))
        binding.bind_ortvalue_output("raw", onnxruntime.OrtValue.ortvalue_from_numpy(raw))

        def step(vector: Floats) -> Floats:
            features[...] = vector
            session.run_with_iobinding(binding)
            return raw

        return step

    @cached_property
    def _batch_session(self) -> Any:
        return self._session(thread_budget())

    @cached_property
    def _step_session(self) -> Any:
        return self._session(1)

    def _session(self, threads: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
