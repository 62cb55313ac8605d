"""Running an exported network."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from forewarn.arrays import Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import

import onnxruntime

onnxruntime.disable_telemetry_events()


class OnnxNetwork:
    """`features` (float32, ticks × width) in, `raw` (float32, ticks × outputs) out."""

    def __init__(self, model: bytes) -> None:
        self.model = model

    def __call__(self, features: Floats) -> Floats:
        return self._session.run(["raw"], {"features": features})[0]

    def stepper(self, width: int) -> Callable[[Floats], Floats]:
        """The same for one slice at a time, in buffers of its own.

        Each result is overwritten by the next.
        """
        session, features = self._session, np.zeros((1, width), dtype=np.float32)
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
    def _session(self) -> Any:
        """On the calling thread. A batch for each thread is faster than all threads for each."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
