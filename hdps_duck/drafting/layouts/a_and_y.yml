# The notation of causal inference: A is the treatment, Y the outcome, and W, L or X what was known before.
name: a ready cohort with columns A and Y
tables:
  cohort: {columns: [A, Y]}
needs: [cohort]
ready_cohort:
  treatment: [a]
  outcome: [y]
  time: ["t|ttilde"]
  baseline: ['[wlx]\d*']
