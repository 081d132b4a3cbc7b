"""A study as plain SQL scripts, for a warehouse in which no Python runs."""
