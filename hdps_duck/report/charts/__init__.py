"""Altair charts. Each reads the named data `rows`, so one definition serves every comparison and outcome."""
