"""Runs classifiers on a CPU through OpenVINO, with 8-bit weights."""

import sys

# OpenVINO and NNCF report each import to Intel, unless this package of theirs is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
