"""Noise models: one file for each, on the two classes of ``model`` and ``response``.

A `Noise` checks the data and sorts them into groups. Each group has a `Response`, the law of Y
given X, which supplies the likelihood matrix P(Y in bin | X in cell). A `NoiseModel` that must
first learn from the data, as `Replicates` does, gives its `Noise` once it has seen them. No
estimator asks which model it has been handed; the Fourier methods ask only that the response be
`Additive`.

known       a SciPy law, which ``law`` tabulates; ``levels`` sorts rows of different scale
sample      blanks, whose heavy tails are in ``tail``
replicates  a table, seen as ``pairs``: its errors are symmetric (``mean_error``) or go with X
            (``variance``, which ``pairwise`` fits by ``scoring``)
factor      Y = X U
counts      Poisson and binomial counts
conditional any law of Y given X
"""

import inspect
from typing import Any

from .conditional import Conditional
from .counts import Binomial, Poisson
from .factor import Multiplicative
from .known import Known
from .model import Noise, NoiseModel
from .replicates import Replicates
from .response import Response
from .sample import NoiseSample

__all__ = [
    "Binomial",
    "Conditional",
    "Multiplicative",
    "Noise",
    "NoiseModel",
    "NoiseSample",
    "Poisson",
    "Replicates",
    "Response",
    "as_noise",
]


def as_noise(noise: Any) -> NoiseModel:
    """The noise model for what a user passed: a bare law means additive noise of that law."""
    if isinstance(noise, type) and issubclass(noise, NoiseModel):
        name, needs = noise.__name__, ", ".join(inspect.signature(noise).parameters)
        raise TypeError(f"noise is the class {name}; call it: {name}({needs}).")
    return noise if isinstance(noise, NoiseModel) else Known(noise)
