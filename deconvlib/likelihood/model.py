"""The log posterior of all candidates side by side, and its derivatives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from .._checks import Array, Index
from .binned import Binned
from .prior import ATOM_SD, Candidate

#: The step of the differences that give a family's derivatives.
STEP = 1e-5
#: No cell has less than exp(-this) of the largest mass, which keeps all arithmetic in range.
DEPTH = 60


class Expansion(NamedTuple):
    """A row for each candidate: its log posterior to second order about ``theta``."""

    theta: Array
    value: Array
    gradient: Array
    curvature: Array
    masses: Array


class Model:
    """The candidates' posteriors, in coordinates ``theta`` whose prior is standard normal.

    ``theta`` holds the family's parameters, the cosines' coefficients, the atoms' log odds, and the
    nuisance parameters, in that order. A method's ``rows`` are numbers of candidates, in order.
    """

    def __init__(self, binned: Binned, candidates: Sequence[Candidate]) -> None:
        self.candidates, self.counts, self.effects = candidates, binned.counts, binned.effects
        self.wide = np.diff(binned.cells) > 0
        # The likelihood matrix with a row for each cell: all of them, the wide ones, the atoms.
        self.matrix = binned.matrix.T
        self.wide_matrix, self.atom_matrix = self.matrix[self.wide], self.matrix[~self.wide]
        self.log_widths = np.array([each.axis.log_widths for each in candidates])

        own = max(len(each.family.prior) for each in candidates)
        self.curve = slice(own, own + len(candidates[0].axis.cosines))
        self.atoms = slice(self.curve.stop, self.curve.stop + len(self.atom_matrix))
        self.nuisance = slice(self.atoms.stop, self.atoms.stop + len(self.effects))
        self.mean = np.zeros((len(candidates), self.nuisance.stop))
        self.sd = np.zeros_like(self.mean)
        # The derivatives of the log density: the cosines, after room for the family's.
        self.slopes = np.zeros((len(candidates), self.curve.stop, len(self.wide_matrix)))
        for mean, sd, slopes, each in zip(self.mean, self.sd, self.slopes, candidates, strict=True):
            count = len(each.family.prior)
            mean[:count], sd[:count] = zip(*each.family.prior, strict=True)
            sd[self.curve], slopes[self.curve] = each.roughness, each.axis.cosines
            mean[self.atoms], sd[self.atoms] = each.atoms, ATOM_SD
            sd[self.nuisance] = 1

    def evaluate(self, rows: Index, theta: Array) -> tuple[Array, Array, Array]:
        """The log posterior, cell masses and mean counts of these candidates, each at its theta."""
        parameters = self.mean[rows] + self.sd[rows] * theta
        logs = np.empty((len(rows), len(self.wide_matrix)))
        for part, (family, axis, *_) in self.runs(rows):
            own = parameters[part, : len(family.prior)].T[..., None]
            logs[part] = family.log_density(axis.z, axis.blur, *own)
            logs[part] += parameters[part, self.curve] @ axis.cosines
        return self._posterior(rows, theta, logs, parameters[:, self.atoms])

    def expand(self, rows: Index, theta: Array) -> Expansion:
        """The log posterior of these candidates, with its gradient and its expected curvature."""
        sd = self.sd[rows]
        parameters = self.mean[rows] + sd * theta
        slopes = self.slopes[rows]
        logs = (parameters[:, None, self.curve] @ slopes[:, self.curve])[:, 0]
        # The axes: a family's parameter, the row, the nudge (none, then each in turn), the cell.
        own = self.curve.start
        nudges = STEP * np.eye(own, own + 1, 1)
        nudged = parameters.T[:own, :, None, None] + nudges[:, None, :, None]
        for part, (family, axis, *_) in self.runs(rows):
            count = len(family.prior)
            values = family.log_density(axis.z, axis.blur, *nudged[:count, part, : count + 1])
            logs[part] += values[:, 0]
            slopes[part, :count] = (values[:, 1:] - values[:, :1]) * (1 / STEP)
        value, masses, expected = self._posterior(rows, theta, logs, parameters[:, self.atoms])

        # The bins' scores are the derivatives of the chances, over the chances themselves.
        scores, chances = self._derivatives(slopes, masses)
        gradient = (scores @ ((self.counts - expected) / chances)[..., None])[..., 0] * sd - theta
        # Fisher's weights are the mean counts. Their average with the observed ones agrees near the
        # mode, and keeps steps short where a count was thought impossible.
        scores *= (np.sqrt((self.counts + expected) / 2) / chances)[:, None]
        curvature = scores @ scores.mT
        curvature *= sd[:, None] * sd[..., None]
        add_to_diagonals(curvature, 1)
        return Expansion(theta, value, gradient, curvature, masses)

    def runs(self, rows: Index) -> Iterator[tuple[slice, Candidate]]:
        """The stretches of rows that share a family and an axis, each with its first candidate."""
        start = 0
        for _, run in groupby(id(self.candidates[row].family) for row in rows.tolist()):
            stop = start + len(list(run))
            yield slice(start, stop), self.candidates[rows[start]]
            start = stop

    def _posterior(
        self, rows: Index, theta: Array, logs: Array, log_odds: Array
    ) -> tuple[Array, Array, Array]:
        """`evaluate`, given the log densities and the atoms' log odds."""
        smooth = normalised(logs + self.log_widths[rows], DEPTH)
        odds = np.exp(np.minimum(log_odds, DEPTH))
        total = 1 + odds.sum(axis=1, keepdims=True)
        masses = np.empty((len(rows), len(self.wide)))
        masses[:, self.wide], masses[:, ~self.wide] = smooth / total, odds / total

        expected = masses @ self.matrix
        if len(self.effects):
            expected *= np.exp(theta[:, self.nuisance] @ self.effects)
        likelihood = np.log(expected) @ self.counts - expected.sum(axis=1)
        value = likelihood - np.vecdot(theta, theta) / 2
        return np.fmax(value, -np.inf), masses, expected  # NaN, after an overflow, is -inf

    def _derivatives(self, slopes: Array, masses: Array) -> tuple[Array, Array]:
        """The derivatives of the bins' chances in the parameters, and those chances."""
        smooth, atoms = masses[:, self.wide], masses[:, ~self.wide]
        chances = masses @ self.matrix
        # Normalising the density takes from each slope its mean.
        slopes -= slopes @ (smooth / smooth.sum(axis=1, keepdims=True))[..., None]
        slopes *= smooth[:, None]
        derivatives = np.empty((len(masses), self.nuisance.stop, len(self.counts)))
        changes = slopes.reshape(-1, len(self.wide_matrix)) @ self.wide_matrix  # one product
        derivatives[:, : self.curve.stop] = changes.reshape(*slopes.shape[:2], -1)
        derivatives[:, self.atoms] = atoms[..., None] * (self.atom_matrix - chances[:, None])
        derivatives[:, self.nuisance] = self.effects * chances[:, None]
        return derivatives, chances


def add_to_diagonals(matrices: Array, amounts: Array | float) -> None:
    """Add to each matrix of a stack its own multiple of the identity, in place."""
    np.einsum("rii->ir", matrices)[:] += amounts


def normalised(logs: Array, depth: float) -> Array:
    """Rows of masses from their logarithms, none under exp(-depth) of the row's largest."""
    masses = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-depth, 0))
    masses *= 1 / masses.sum(axis=1, keepdims=True)
    return masses
