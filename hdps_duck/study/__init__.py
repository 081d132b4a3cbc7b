"""The settings of a study, as pydantic models, and the reading and writing of its file.

`study.py` has the whole `Study`, and `loading.py` makes one from a file or a dict.
"""
