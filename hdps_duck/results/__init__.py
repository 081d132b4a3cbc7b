"""The tables of a finished study, and the folder that stores them."""
