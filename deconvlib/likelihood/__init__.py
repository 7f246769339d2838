"""The recommended estimator: one binned likelihood for every noise model.

The modules build on one another in this order: ``channel`` (the noise as a matrix), ``grid``
(cells and bins), ``layout`` (the counts), ``outlines`` (the candidate log densities), ``scoring``
(fitting and weighing them), ``denoising``, ``posterior`` (the average and its bands) and
``estimator``.
"""
