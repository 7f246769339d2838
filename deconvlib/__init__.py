"""Density deconvolution: the distribution of X from Y = X + noise or Y = X * noise."""

from .estimate import Estimate
from .noise import Multiplicative, NoiseSample, Replicates

__all__ = [
    "Estimate",
    "Multiplicative",
    "NoiseSample",
    "Replicates",
]
