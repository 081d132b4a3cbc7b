"""From selected covariates to effects: the values of `adjustment`, and the learners that fit their models."""
