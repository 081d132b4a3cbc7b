"""The values of `propensity`, `outcome_model` and `learners`. learner.py says how to add one."""
