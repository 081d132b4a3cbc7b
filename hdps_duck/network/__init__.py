"""Pooling the exported bundles of several sites that ran one protocol."""
