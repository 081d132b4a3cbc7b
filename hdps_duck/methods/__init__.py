"""From scores to effects: weights, matched sets, strata and outcome models."""
