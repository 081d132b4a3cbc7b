"""The layouts in which a simulated database is written."""
