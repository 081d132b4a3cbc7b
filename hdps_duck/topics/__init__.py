"""One folder for each subject of a result.

In each, `tables.py` computes and declares the tables, and `section.py` shows them in the report. Both are
named in `registry.TOPICS`.
"""
