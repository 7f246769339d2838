"""Real data for the book: adults in NHANES 2017-2018, and three small published tables.

The National Health and Nutrition Examination Survey is run by the National Center for Health
Statistics of the US Centers for Disease Control and Prevention, and its data are in the public
domain. It oversamples some groups, and these extracts carry no survey weights: results describe
the sample, not the US population. Nothing is downloaded.
"""

from importlib.resources import files
from typing import Any, NamedTuple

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


class Health(NamedTuple):
    """Two noisy risk factors, three outcomes, age and sex, with one row for each person.

    Attributes
    ----------
    systolic : ndarray of shape (n, 3)
        Three readings of systolic blood pressure, in mmHg.
    fibre : ndarray of shape (n, 2)
        Dietary fibre in grams, as recalled for two days. A few values are zero.
    diabetes : ndarray
        One if a doctor has told the person that they have diabetes, and otherwise zero.
    glycohemoglobin : ndarray
        Glycated haemoglobin (HbA1c), in per cent.
    hdl : ndarray
        HDL cholesterol, in mg/dL.
    age : ndarray
        In years. Everyone over 80 is recorded as 80.
    female : ndarray
        One for a woman, and zero for a man.
    """

    systolic: NDArray[np.float64]
    fibre: NDArray[np.float64]
    diabetes: NDArray[np.float64]
    glycohemoglobin: NDArray[np.float64]
    hdl: NDArray[np.float64]
    age: NDArray[np.float64]
    female: NDArray[np.float64]


class Batting(NamedTuple):
    """Each player's hits in his first at-bats, and his average over the rest of the season."""

    player: NDArray[np.str_]
    hits: NDArray[np.int64]
    at_bats: NDArray[np.int64]
    later_average: NDArray[np.float64]
    later_at_bats: NDArray[np.int64]


class Trials(NamedTuple):
    """Each trial's cases and sizes in both arms, its degrees from the equator, and its year."""

    vaccinated_cases: NDArray[np.int64]
    vaccinated: NDArray[np.int64]
    control_cases: NDArray[np.int64]
    controls: NDArray[np.int64]
    latitude: NDArray[np.int64]
    year: NDArray[np.int64]


class Claims(NamedTuple):
    """Claims and policyholders, for each district, size of engine and age of the holder."""

    claims: NDArray[np.int64]
    holders: NDArray[np.int64]
    district: NDArray[np.int64]
    engine: NDArray[np.str_]
    age: NDArray[np.str_]


def body_weights() -> NDArray[np.float64]:
    """Measured body weights, in kilograms.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> weights = datasets.body_weights()
    >>> print(weights.shape, weights.mean().round(1))
    (5444,) 82.5
    """
    return _columns("weight_kg")[:, 0]


def energy_intake() -> NDArray[np.float64]:
    """Energy intake in kilocalories, as recalled for two days: a row a person, a column a day.

    Three values are zero, which matters if you take logarithms.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> days = datasets.energy_intake()
    >>> print(days.shape, days.mean(axis=0).round())
    (4339, 2) [2115. 1913.]
    """
    return _columns("kcal_1", "kcal_2", at_least=2)


def blood_pressure() -> NDArray[np.float64]:
    """Three readings of systolic blood pressure in mmHg, a row a person, NaN where one is missing.

    Everyone has at least one reading. Readings were recorded as even numbers.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> print(datasets.blood_pressure()[:2])
    [[ nan  nan 202.]
     [112. 114. 108.]]
    """
    return _columns("systolic_1", "systolic_2", "systolic_3")


def self_reports() -> SelfReports:
    """Weight and height as people reported them, and as they were then measured.

    The reports were given in whole pounds and inches, and are converted here.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> people = datasets.self_reports()
    >>> print(people.reported_weight[0].round(1), people.measured_weight[0])
    74.8 79.5
    """
    table = _columns("reported_lb", "weight_kg", "reported_in", "height_cm", at_least=4)
    return SelfReports(*(table * [_KG_PER_POUND, 1, _CM_PER_INCH, 1]).T)


def nutrients() -> NDArray[np.float64]:
    """Protein and carbohydrate in grams, as recalled for two days.

    The axes are the person, the day and the nutrient. Everyone has the first day. The second is
    NaN for those who were not interviewed again. A few values are zero.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> days = datasets.nutrients()
    >>> print(days.shape, days[:, 0].mean(axis=0).round())
    (4983, 2, 2) [ 80. 248.]
    """
    names = "protein_1", "carbohydrate_1", "protein_2", "carbohydrate_2"
    return _columns(*names).reshape(-1, 2, 2)


def health() -> Health:
    """Repeated readings of blood pressure and fibre intake, with outcomes to regress on them.

    Only people with every value are kept, so there is no NaN. That leaves out those whose
    diabetes was called borderline.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> people = datasets.health()
    >>> print(people.systolic.shape, people.fibre.shape, people.diabetes.mean().round(2))
    (3482, 3) (3482, 2) 0.15
    """
    readings = "systolic_1", "systolic_2", "systolic_3", "fibre_1", "fibre_2"
    names = *readings, "diabetes", "glycohemoglobin", "hdl", "age", "female"
    table = _columns(*names, at_least=len(names))
    return Health(table[:, :3], table[:, 3:5], *table[:, 5:].T)


def batting() -> Batting:
    """Eighteen baseball players' first 45 at-bats of 1970, and how they did afterwards.

    References
    ----------
    Efron, B. and Morris, C. (1975). Data analysis using Stein's estimator and its
    generalizations. Journal of the American Statistical Association 70, 311-319.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> players = datasets.batting()
    >>> print(players.player[0], players.hits[0] / players.at_bats[0], players.later_average[0])
    Roberto Clemente 0.4 0.346
    """
    return Batting(**_table("batting.csv"))


def bcg_trials() -> Trials:
    """Thirteen trials of the BCG vaccine against tuberculosis.

    References
    ----------
    Colditz, G. A. and others (1994). Efficacy of BCG vaccine in the prevention of tuberculosis:
    meta-analysis of the published literature. JAMA 271, 698-702.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> trials = datasets.bcg_trials()
    >>> print(trials.vaccinated_cases[0], "of", trials.vaccinated[0])
    4 of 123
    """
    return Trials(**_table("bcg.csv"))


def insurance_claims() -> Claims:
    """Car insurance claims in the third quarter of 1973, in 64 groups of policyholders.

    The number of holders is a group's exposure. District 4 is the major cities, and engines are
    measured in litres.

    References
    ----------
    Baxter, L. A., Coutts, S. M. and Ross, G. A. F. (1980). Applications of linear models in motor
    insurance. Proceedings of the 21st International Congress of Actuaries, Zurich, 11-29.

    Examples
    --------
    >>> from deconvlib import datasets
    >>> groups = datasets.insurance_claims()
    >>> print(groups.claims.sum(), "claims from", groups.holders.sum())
    3151 claims from 23359
    """
    return Claims(**_table("insurance.csv"))


def _lines(name: str) -> list[str]:
    return (files("deconvlib") / "data" / name).read_text("utf-8").splitlines()


def _table(name: str) -> dict[str, NDArray[Any]]:
    """The columns of a small table, each of its own type."""
    table = np.genfromtxt(_lines(name), delimiter=",", names=True, dtype=None)
    return {column: table[column].copy() for column in table.dtype.names or ()}


def _columns(*names: str, at_least: int = 1) -> NDArray[np.float64]:
    """The named columns of NHANES, for the people who have at least so many of them."""
    header, *rows = _lines("nhanes.csv")
    wanted = [header.split(",").index(name) for name in names]
    table = np.loadtxt(rows, delimiter=",", usecols=wanted, ndmin=2)
    return table[np.isfinite(table).sum(axis=1) >= at_least]
