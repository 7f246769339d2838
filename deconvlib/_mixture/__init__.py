"""What is inside `deconvolve_joint`.

checks     the user's points and covariances, checked and brought to a common scale
model      a normal mixture seen through normal noise: its likelihood and posterior
em         the fit of a mixture whose components are free
curve      the fit of a mixture whose components lie along a smooth curve
starts     mixtures from which a fit begins
subsample  weighted rows that stand in for a large sample
search     many fits, and their average
"""
