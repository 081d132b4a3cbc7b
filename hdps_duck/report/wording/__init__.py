"""A study, in the words of a methods section."""
