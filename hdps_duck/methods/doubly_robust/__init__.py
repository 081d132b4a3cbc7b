"""Estimators that model both treatment and outcome, and are right if either model is."""
