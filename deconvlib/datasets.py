"""Real measurements for the book: adults in NHANES 2017-2018.

The National Health and Nutrition Examination Survey is run by the National Center for Health
Statistics of the US Centers for Disease Control and Prevention, and its data are in the public
domain. It oversamples some groups, and these extracts carry no survey weights: results describe
the sample, not the US population. Nothing is downloaded.
"""

from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_KG_PER_POUND = 0.45359237
_CM_PER_INCH = 2.54


class SelfReports(NamedTuple):
    """Weights in kilograms and heights in centimetres, with one entry for each person."""

    reported_weight: NDArray[np.float64]
    measured_weight: NDArray[np.float64]
    reported_height: NDArray[np.float64]
    measured_height: NDArray[np.float64]


def body_weights() -> NDArray[np.float64]:
    """Measured body weights, in kilograms.

    Examples
    --------
    >>> weights = body_weights()
    >>> print(weights.shape, weights.mean().round(1))
    (5444,) 82.5
    """
    return _columns("weight_kg")[:, 0]


def energy_intake() -> NDArray[np.float64]:
    """Energy intake in kilocalories, as recalled for two days: a row a person, a column a day.

    Three values are zero, which matters if you take logarithms.

    Examples
    --------
    >>> days = energy_intake()
    >>> print(days.shape, days.mean(axis=0).round())
    (4339, 2) [2115. 1913.]
    """
    return _columns("kcal_1", "kcal_2", at_least=2)


def blood_pressure() -> NDArray[np.float64]:
    """Three readings of systolic blood pressure in mmHg, a row a person, NaN where one is missing.

    Everyone has at least one reading. Readings were recorded as even numbers.

    Examples
    --------
    >>> print(blood_pressure()[:2])
    [[ nan  nan 202.]
     [112. 114. 108.]]
    """
    return _columns("systolic_1", "systolic_2", "systolic_3")


def self_reports() -> SelfReports:
    """Weight and height as people reported them, and as they were then measured.

    The reports were given in whole pounds and inches, and are converted here.

    Examples
    --------
    >>> people = self_reports()
    >>> print(people.reported_weight[0].round(1), people.measured_weight[0])
    74.8 79.5
    """
    table = _columns("reported_lb", "weight_kg", "reported_in", "height_cm", at_least=4)
    return SelfReports(*(table * [_KG_PER_POUND, 1, _CM_PER_INCH, 1]).T)


def _columns(*names: str, at_least: int = 1) -> NDArray[np.float64]:
    """The named columns, for the people who have at least so many of them."""
    header, *rows = (files("deconvlib") / "data" / "nhanes.csv").read_text("utf-8").splitlines()
    table = np.loadtxt(rows, delimiter=",", usecols=[*map(header.split(",").index, names)], ndmin=2)
    return table[np.isfinite(table).sum(axis=1) >= at_least]
