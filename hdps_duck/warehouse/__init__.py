"""Reading sources, and rendering and running the SQL models."""
