"""The steps of a study, joined in order."""
