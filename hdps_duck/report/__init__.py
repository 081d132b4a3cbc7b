"""The report: what its sections are made of, and the page, the export and the notebook that show them.

The sections themselves are in `hdps_duck.topics`, and are reached through `registry.TOPICS`.
"""
