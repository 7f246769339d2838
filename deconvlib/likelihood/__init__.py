"""`deconvolve`: one binned likelihood for every noise model.

The modules build on one another in this order.

grid, binned    cells of X, bins of Y, the counts and the likelihood matrix
dependence      a noise level that goes with X
families, prior the candidates: a named family times the exponential of a Gaussian process
model, fit      each candidate's log posterior; its mode and marginal likelihood
draws           the posterior's draws, with the rough term
parts           the fit of a cluster, at the resolution that it needs
bands, units    credible bands; each unit's law, which `interpolation` speeds up for very many
posterior       the parts as one distribution
estimator       the call
regression      `regress`, on the same noise models
"""
