"""Fit all candidates side by side by Fisher scoring, and weigh them by their evidence."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._checks import Array
from .outlines import Candidate

Rows = NDArray[np.intp]
#: The evidence is raised to this power, since no candidate is exactly true.
TEMPER = 0.85
_OWN = 10  # the most parameters that an outline has


class Fit(NamedTuple):
    """For each candidate: the posterior mode, the curvature there, cell masses, its weight."""

    theta: Array
    curvature: Array
    masses: Array
    weights: Array


class Model:
    """The candidates' posteriors, in coordinates ``theta`` whose prior is standard normal.

    ``theta`` holds the outline's parameters, the cosines' coefficients, and the errors of an
    estimated noise law along its ``effects`` on the log expected counts.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        matrix: Array,
        counts: Array,
        effects: Array,
        detail: int = 1,
    ) -> None:
        self.candidates, self.counts, self.effects = candidates, counts, effects
        self.matrix = np.ascontiguousarray(matrix.T)
        self.terms = int(detail**1.5 * 14 * np.clip(counts.sum() / 1000, 0.3, 1e4) ** 0.06)
        priors = [[*each.prior, *[(0, 0)] * (_OWN - len(each.prior))] for each in candidates]
        self.mean, self.sd = np.array(priors, float).transpose(2, 0, 1)

        edges = np.array([each.z for each in candidates])
        widths = np.abs(np.diff(edges))
        self.z, self.log_widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.log(widths)
        self.blur = widths * [[each.blur] for each in candidates]
        axes = {id(each.z): each.z for each in candidates}
        self.cosines = np.array([_cosines(z, self.terms) for z in axes.values()])
        self.axis = np.array([[*axes].index(id(each.z)) for each in candidates])
        roughness = np.array([[each.roughness] * self.terms for each in candidates])
        self.sd = np.hstack([self.sd, roughness])

    def _masses(self, rows: Rows, theta: Array, slopes: Array | None = None) -> Array:
        """Cell masses, of one candidate at many ``theta`` or of many at one each."""
        scaled = self.sd[rows] * theta[:, : _OWN + self.terms]
        parameters = (self.mean[rows] + scaled[:, :_OWN]).clip(-1e6, 1e6).T[..., None]
        z, blur, cosines = self.z[rows], self.blur[rows], self.cosines[self.axis[rows]]
        logs = (scaled[:, None, _OWN:] @ cosines)[:, 0] + self.log_widths[rows]
        first = 0
        for outline, run in groupby(self.candidates[row].outline for row in rows):
            part = slice(first, first := first + len(list(run))) if len(rows) > 1 else slice(None)
            value, derivatives = outline(z[part], blur[part], parameters[:, part])
            logs[part] += value
            for k, derivative in enumerate(derivatives if slopes is not None else ()):
                slopes[part, k] = derivative  # type: ignore[index]
        masses = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))
        return masses / masses.sum(axis=1, keepdims=True)

    def evaluate(
        self, rows: Rows, theta: Array, slopes: Array | None = None
    ) -> tuple[Array, Array, Array, Array]:
        """The log posterior, cell masses, and expected counts without and with the effects."""
        masses = self._masses(rows, theta, slopes)
        plain = masses @ self.matrix
        expected = plain * np.exp(theta[:, _OWN + self.terms :] @ self.effects)
        fit = np.log(expected) @ self.counts - expected.sum(axis=1)
        value = fit - (theta * theta).sum(axis=1) / 2
        return np.where(np.isnan(value), -np.inf, value), masses, plain, expected

    def _expand(self, rows: Rows, theta: Array) -> list[Array]:
        """The log posterior, its gradient and curvature, and the cell masses."""
        slopes = np.zeros((len(rows), _OWN + self.terms, self.z.shape[1]))
        value, masses, plain, expected = self.evaluate(rows, theta, slopes)
        slopes[:, _OWN:] = self.cosines[self.axis[rows]]
        slopes *= masses[:, None]
        jacobian = (slopes.reshape(-1, len(self.matrix)) @ self.matrix).reshape(
            *slopes.shape[:2], -1
        )
        jacobian /= plain[:, None]
        jacobian -= slopes.sum(axis=2, keepdims=True)
        jacobian *= self.sd[rows, :, None]
        if len(self.effects):
            effects = np.broadcast_to(self.effects, (len(rows), *self.effects.shape))
            jacobian = np.concatenate([jacobian, effects], axis=1)
        gradient = (jacobian @ (self.counts - expected)[..., None])[..., 0] - theta
        # Fisher's weights are the expected counts. Their mean with the observed ones agrees near
        # the mode, and keeps steps short where a count was thought impossible.
        jacobian *= np.sqrt((self.counts + expected) / 2)[:, None]
        curvature = jacobian @ jacobian.transpose(0, 2, 1) + np.eye(theta.shape[1])
        return [value, gradient, curvature, masses]

    def fit(self) -> Fit:
        """Climb by damped scoring steps; leave a candidate once it is at the top or hopeless."""
        rows = np.arange(len(self.candidates))
        theta = np.zeros((len(rows), _OWN + self.terms + len(self.effects)))
        damping = np.full(len(rows), 3 + self.counts.sum() / 1000)
        odds = np.log([each.odds for each in self.candidates])
        with np.errstate(all="ignore"):  # a step that overflows scores -inf, and is not taken
            value, gradient, curvature, masses = state = self._expand(rows, theta)

            def log_weights() -> Array:
                return TEMPER * (value - np.linalg.slogdet(curvature)[1] / 2) + odds

            for turn in range(60):
                damped = curvature[rows] + damping[rows, None, None] * np.eye(theta.shape[1])
                step = np.linalg.solve(damped, gradient[rows, :, None])[..., 0]
                gain = (step * gradient[rows]).sum(axis=1)
                going = gain > 0.05
                if turn >= 3:
                    if turn % 4 == 3:
                        offsets = log_weights() - TEMPER * value
                    logs = offsets + TEMPER * value
                    going &= logs[rows] + 4 * gain > logs.max() - 8
                rows, step = rows[going], step[going]
                if not len(rows):
                    break
                trial = self._expand(rows, theta[rows] + step)
                better = (trial[0] > value[rows]) & np.isfinite(trial[2]).all(axis=(1, 2))
                for held, new in zip(state, trial, strict=True):
                    held[rows[better]] = new[better]
                theta[rows[better]] += step[better]
                damping[rows] = np.where(better, damping[rows] / 4, 8 * damping[rows] + 2)
            return Fit(theta, curvature, masses, special.softmax(log_weights()))

    def draw(self, row: int, fit: Fit, count: int, rng: np.random.Generator) -> Array:
        """Cell masses from one candidate's posterior.

        Each of ``count`` chains takes Metropolis steps whose proposals would leave the normal
        approximation at the mode unchanged, so nearly all are taken where that is good.
        """
        rows, mode = np.array([row]), fit.theta[row]
        root = np.linalg.inv(np.linalg.cholesky(fit.curvature[row]))
        held = np.zeros((count, len(mode)))
        score = np.full(count, self.evaluate(rows, mode[None])[0][0])
        masses = np.tile(fit.masses[row], (count, 1))
        with np.errstate(all="ignore"):
            for stride in (1, 0.7, 0.4) * 5:
                moved = np.sqrt(1 - stride**2) * held + stride * rng.standard_normal(held.shape)
                value, proposed = self.evaluate(rows, mode + moved @ root)[:2]
                value += (moved * moved).sum(axis=1) / 2
                taken = value - score > -rng.standard_exponential(count)
                held[taken], score[taken], masses[taken] = (
                    moved[taken],
                    value[taken],
                    proposed[taken],
                )
        return masses


def _cosines(edges: Array, terms: int) -> Array:
    """Cosines of asinh(z), scaled so that a standard normal mix of them is a smooth curve."""
    u = np.arcsinh((edges[1:] + edges[:-1]) / 3)
    length = np.ptp(u)
    frequencies = np.pi * np.arange(1, terms + 1)[:, None] / length
    return np.cos(frequencies * (u - u[0])) * np.sqrt(2 / length) / (1 + frequencies**2) ** 1.25
