"""The data sets, against figures computed from the full tables or published with them."""

import numpy as np
import pandas as pd
import pytest

from deconvlib import datasets
from tools.extract_nhanes import COLUMNS, extract
from tools.paths import ROOT

SURVEY = pd.read_csv(ROOT / "deconvlib/data/nhanes.csv")


def test_body_weights_are_all_that_were_measured():
    np.testing.assert_array_equal(datasets.body_weights(), SURVEY.weight_kg.dropna())


def test_the_two_recall_days_are_paired():
    days = datasets.energy_intake()
    assert (days == 0).sum() == 3
    logs = np.log(days[(days > 0).all(axis=1)])
    assert np.cov(logs.T)[0, 1] == pytest.approx(0.1214, abs=1e-4)


def test_blood_pressure_keeps_people_who_miss_a_reading():
    readings = datasets.blood_pressure()
    np.testing.assert_array_equal(readings, SURVEY.filter(like="systolic").dropna(how="all"))
    assert np.isnan(readings).any()
    assert (np.nan_to_num(readings) % 2 == 0).all()


def test_self_reports_are_in_the_units_of_the_measurements():
    people = datasets.self_reports()
    assert np.median(people.reported_weight / people.measured_weight) == pytest.approx(1, abs=0.02)
    assert np.median(people.reported_height / people.measured_height) == pytest.approx(1, abs=0.02)
    assert np.max(people) < 300


def test_nutrients_are_indexed_by_person_day_and_nutrient():
    days, interviewed = datasets.nutrients(), SURVEY.dropna(subset="protein_1")
    for day in (1, 2):
        expected = interviewed[[f"protein_{day}", f"carbohydrate_{day}"]]
        np.testing.assert_array_equal(days[:, day - 1], expected)


def test_health_has_complete_rows_of_the_same_people():
    people = datasets.health()
    assert np.isfinite(np.column_stack(people)).all()
    assert set(people.diabetes) == set(people.female) == {0, 1}
    assert (people.age.min(), people.age.max()) == (18, 80)
    assert np.corrcoef(people.systolic.T).min() > 0.9
    # Diabetes is diagnosed at a glycohemoglobin of 6.5%, and women have the higher HDL.
    told = people.diabetes == 1
    assert people.glycohemoglobin[~told].mean() < 6.5 < people.glycohemoglobin[told].mean()
    assert np.corrcoef(people.female, people.hdl)[0, 1] > 0.2


def test_batting_has_the_published_grand_average():
    players = datasets.batting()
    assert np.mean(players.hits / players.at_bats) == pytest.approx(0.265, abs=5e-4)


def test_the_bcg_trials_give_the_published_pooled_risk_ratio():
    a, n, c, m, *_ = datasets.bcg_trials()
    weights = 1 / (1 / a - 1 / n + 1 / c - 1 / m)
    assert np.average(np.log(a / n / (c / m)), weights=weights) == pytest.approx(-0.4303, abs=1e-4)


def test_insurance_has_every_group_once():
    groups = datasets.insurance_claims()
    assert len(set(zip(groups.district, groups.engine, groups.age, strict=True))) == 4**3
    assert (groups.claims[0], groups.holders[0]) == (38, 197)


def test_changing_a_result_does_not_change_the_next():
    datasets.body_weights()[:] = 0
    assert datasets.body_weights().min() > 0


def test_the_extract_drops_children_and_codes_for_no_answer():
    survey = pd.DataFrame(dict.fromkeys(COLUMNS, [50.0, 9999.0, 70.0]))
    survey["AgeInYearsAtScreening"] = [17, 18, 80]
    adults = extract(survey)
    np.testing.assert_array_equal(adults["reported_lb"], [np.nan, 70])
    np.testing.assert_array_equal(adults["kcal_1"], [9999, 70])


def test_the_extract_codes_answers_as_zero_and_one():
    survey = pd.DataFrame(dict.fromkeys(COLUMNS, [50.0] * 3))
    survey["DoctorToldYouHaveDiabetes"] = ["1", "Borderline", "0"]
    survey["Gender"] = ["Male", "Female", "Female"]
    adults = extract(survey)
    np.testing.assert_array_equal(adults["diabetes"], [1, np.nan, 0])
    np.testing.assert_array_equal(adults["female"], [0, 1, 1])
