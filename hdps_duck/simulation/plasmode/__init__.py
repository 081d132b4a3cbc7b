"""Plasmode simulation: a study's own patients, with simulated treatment and outcome."""
