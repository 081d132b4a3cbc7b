"""Checks of an estimate that balance cannot give: controls, hidden bias and missing data."""
