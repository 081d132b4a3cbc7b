"""Disease risk scores: models of the outcome, fitted in a historical cohort."""
