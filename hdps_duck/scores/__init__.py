"""Propensity and disease risk models."""
