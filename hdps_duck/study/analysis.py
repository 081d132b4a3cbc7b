"""One analysis is one record of settings."""

from hdps_duck.study.adjustment import AdjustmentSettings
from hdps_duck.study.propensity import PropensitySettings
from hdps_duck.study.selection import SelectionSettings


class Analysis(AdjustmentSettings, PropensitySettings, SelectionSettings):
    """The primary analysis, or a sensitivity analysis with its changes applied."""
