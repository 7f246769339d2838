"""`regress`: the joint likelihood of reading and outcome, with X summed over its cells.

The modules build on one another in this order.

data        the checked and standardised rows
readings    what each row's reading says of the cells of X
merge       a few rows that stand for very many
basis       the curve as a line plus a spline, and the spline's candidate priors
cells       the cells of X, and their masses
outcome     the outcome's density, and the ordinary regression
model       the parameters of the joint model
louis       its log likelihood, with the first two derivatives
fit         the posterior mode, and the average over the candidate priors
start       a first fit, by regression calibration
stages      the choice of the scatter's law, and the way to a large sample
trend       for a line, X less what the covariates say of it
curve       the result
estimator   the call
"""
