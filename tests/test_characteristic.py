"""Characteristic functions and quadrature, against direct sums and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from deconvlib._quadrature import quadrature
from deconvlib._sample import Sample
from deconvlib.characteristic import highest_signal, of_law, transform
from deconvlib.noise.law import Law


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(-50, 50), min_size=1, max_size=30), st.floats(0.01, 20))
def test_transform_is_the_direct_sum(points, top):
    weights = np.exp(1j * np.arange(len(points))) / len(points)
    u = np.linspace(-top, top, 101)
    direct = np.exp(1j * np.outer(u, points)) @ weights
    np.testing.assert_allclose(transform(points, weights, top)(u), direct, rtol=0, atol=1e-8)


def test_quadrature_pins_down_a_jump_and_a_kink():
    rule = quadrature(lambda u: (u > 0.123) + np.abs(u - np.e), np.array([0.0, 1, 4]), 1)
    expected = [0.877 + np.e - 0.5, 3.877 + (np.e**2 + (4 - np.e) ** 2) / 2]
    np.testing.assert_allclose(rule.up_to(np.array([1.0, 4]), rule.values), expected, rtol=1e-7)


MIXTURE = stats.Mixture([stats.Normal(mu=-1, sigma=0.2), stats.Normal(mu=1, sigma=0.2)])


@pytest.mark.parametrize(
    ("law", "formula"),
    [
        (stats.norm(3, 0.5), lambda u: np.exp(3j * u - u**2 / 8)),
        (stats.laplace(1, 2), lambda u: np.exp(1j * u) / (1 + 4 * u**2)),
        (stats.cauchy(0, 0.3), lambda u: np.exp(-0.3 * u)),
        (stats.t(3), lambda u: (1 + 3**0.5 * u) * np.exp(-(3**0.5) * u)),
        (stats.logistic(), lambda u: np.pi * u / np.sinh(np.pi * u)),
        (stats.expon(10), lambda u: np.exp(10j * u) / (1 - 1j * u)),
        (stats.gamma(0.2), lambda u: (1 - 1j * u) ** -0.2),
        (stats.arcsine(-1, 2), special.j0),
        (stats.Uniform(a=-1, b=1), lambda u: np.sin(u) / u),
        (MIXTURE, lambda u: np.cos(u) * np.exp(-0.02 * u**2)),
    ],
)
def test_laws_match_their_closed_forms(law, formula):
    law, u = Law(law).check(), np.linspace(0.05, 12, 200)
    values = of_law(law, 12)(u) * np.exp(1j * u * law.centre)
    np.testing.assert_allclose(values, formula(u), rtol=0, atol=5e-8)


@pytest.mark.parametrize("step", [0.0013, 0.001, 0.0047])
def test_the_scan_finds_a_wave_and_takes_no_lattice_for_one(step):
    """The normal law's power, exp(-u²), falls to 16 / n at u = 3.3; the wave's is 1/16 at 40."""
    x = np.arange(-6, 6, step)
    for wave, expected in [(0, 3.3), (0.5, 42.9)]:
        sample = Sample.of(x, stats.norm.pdf(x) * (1 + wave * np.cos(40 * x)), 10**6)
        assert highest_signal(sample, np.inf) == pytest.approx(expected, abs=0.4)
