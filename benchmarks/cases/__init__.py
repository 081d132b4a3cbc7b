"""One module for each case. Each has `run(bench)`, which yields `Figure`s."""
