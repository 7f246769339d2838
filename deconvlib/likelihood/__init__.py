"""The recommended estimator: one binned likelihood for every noise model.

The modules build on one another in this order: ``channel`` (the noise as a matrix), ``layout``
(cells, bins and counts), ``outlines`` (the candidate log densities), ``scoring`` (fitting and
weighing them), ``posterior`` (bands and denoising) and ``estimator``.
"""
