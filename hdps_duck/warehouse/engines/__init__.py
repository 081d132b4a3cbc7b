"""One file for each database in which the models can run."""
