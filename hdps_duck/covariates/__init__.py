"""The empirical covariates: the candidates of a sample, their ranking and their selection."""
