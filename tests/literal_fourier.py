"""Mabon and Kappus's formulas, written as printed. Slow, and independent of the library."""

import numpy as np
from scipy import optimize


def empirical(values):
    """Equation (2)."""
    return lambda u: np.exp(1j * np.multiply.outer(u, values)).mean(axis=-1)


def w(u, delta):
    return np.log(np.e + np.abs(u)) ** (-1 / 2 - delta)


def integral(function, m, switch=None):
    """From -pi m to pi m, by Gauss's rule on short panels that end where `switch` changes sign."""
    edges = np.linspace(-np.pi * m, np.pi * m, 61)
    if switch:
        u = np.linspace(-np.pi * m, np.pi * m, 1201)
        crossings = np.flatnonzero(np.diff(np.sign(switch(u))))
        edges = np.union1d(edges, [optimize.brentq(switch, u[i], u[i + 1]) for i in crossings])
    nodes, weights = np.polynomial.legendre.leggauss(16)
    half = np.diff(edges)[:, None] / 2
    return function((edges[:-1, None] + half * (nodes + 1)).ravel()) @ (half * weights).ravel()


def truncation(blanks):
    """Equation (3): the inverse, and the function whose sign switches it off."""
    estimate = empirical(blanks)

    def switch(u):
        return np.abs(estimate(u)) - len(blanks) ** (-1 / 2)

    return lambda u: (switch(u) >= 0) / estimate(u), switch


def thresholding(blanks, kappa, delta):
    """Equations (6) and (7): the inverse, and the function whose sign switches it."""
    estimate, M = empirical(blanks), len(blanks)

    def k(u):
        return kappa * np.log(M) ** (1 / 2) / w(u, delta) * M ** (-1 / 2)

    def switch(u):
        return np.abs(estimate(u)) - k(u)

    return lambda u: 1 / np.where(switch(u) >= 0, estimate(u), k(u)), switch


def estimator(x, y, m, inverse, switch=None):
    """Equations (4) and (8)."""

    def integrand(u):
        return np.exp(-1j * np.outer(x, u)) * empirical(y)(u) * inverse(u)

    return integral(integrand, m, switch).real / (2 * np.pi)


def squared_norm(y, m, inverse, switch=None):
    return integral(lambda u: np.abs(empirical(y)(u) * inverse(u)) ** 2, m, switch) / (2 * np.pi)


def kappus_mabon(y, M, m, inverse, switch, first=12, second=16, kappa=1, delta=0.1):
    """Equation (9)."""
    n = len(y)

    def gain(u):
        return w(u, delta) ** -2 * np.abs(inverse(u)) ** 2

    D = integral(gain, m, switch) / (2 * np.pi)
    Df = integral(lambda u: gain(u) * np.abs(empirical(y)(u) * inverse(u)) ** 2, m, switch)
    L = np.log(1 + D * m**2)
    lambda1 = max(np.sqrt(8 * L), 16 * np.sqrt(2) / (3 * np.sqrt(n)) * L)
    extra = 0 if M is None else second * kappa**2 * np.log(M * m) * Df / (2 * np.pi) / M
    return first * lambda1**2 * D / n + extra


def comte_lacour(n, m, inverse, switch):
    """Equation (11)."""
    total = integral(lambda u: np.abs(inverse(u)) ** 2, m, switch)
    return 128 * (np.log(total) / np.log(1 + m)) ** 2 * total / n
