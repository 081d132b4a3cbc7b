#!/bin/sh
# Stores the answers of baseline.R on fixtures/, for arm B against A with k = 12. Run from the repository root.
Rscript benchmarks/baseline.R fixtures B A 12 tests/reference/baseline
