"""Synthetic data with a known effect."""
