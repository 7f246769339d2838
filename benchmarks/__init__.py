"""Accuracy, calibration and speed. Run a script as ``python -m benchmarks.NAME``."""
