"""The NHANES extracts, against figures computed from the full table."""

import numpy as np
import pandas as pd
import pytest

from deconvlib import datasets
from tools.extract_nhanes import COLUMNS, extract


def test_body_weights():
    weights = datasets.body_weights()
    assert weights.shape == (5444,)
    assert (weights.min(), np.median(weights), weights.max()) == (32.6, 78.9, 242.6)


def test_the_two_recall_days_are_paired():
    days = datasets.energy_intake()
    assert (days == 0).sum() == 3
    logs = np.log(days[(days > 0).all(axis=1)])
    assert np.cov(logs.T)[0, 1] == pytest.approx(0.1214, abs=1e-4)


def test_blood_pressure_keeps_people_who_miss_a_reading():
    readings = datasets.blood_pressure()
    present = ~np.isnan(readings)
    assert present.sum(axis=0).tolist() == [4899, 5128, 5119]
    assert set(present.sum(axis=1)) == {1, 2, 3}
    assert (readings[present] % 2 == 0).all()


def test_self_reports_are_in_the_units_of_the_measurements():
    people = datasets.self_reports()
    assert np.median(people.reported_weight / people.measured_weight) == pytest.approx(1, abs=0.02)
    assert np.median(people.reported_height / people.measured_height) == pytest.approx(1, abs=0.02)
    assert np.max(people) < 300


def test_changing_a_result_does_not_change_the_next():
    datasets.body_weights()[:] = 0
    assert datasets.body_weights().min() > 0


def test_the_extract_drops_children_and_codes_for_no_answer():
    survey = pd.DataFrame(dict.fromkeys(COLUMNS, [50.0, 9999.0, 70.0]))
    survey["AgeInYearsAtScreening"] = [17, 18, 80]
    adults = extract(survey)
    np.testing.assert_array_equal(adults["reported_lb"], [np.nan, 70])
    np.testing.assert_array_equal(adults["kcal_1"], [9999, 70])
