"""Evidence for or against an estimate: balance, overlap, calibration and bias analysis."""
