"""The local app: a study's settings and results in a browser."""
