"""High-dimensional propensity score studies, from claims files to the report."""
