"""Whole processes, timed side by side. `make bench` runs them."""
