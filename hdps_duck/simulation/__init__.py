"""Synthetic claims with known effects, and plasmode simulation."""

from hdps_duck.simulation.database import Simulation, simulate, write_simulation
from hdps_duck.simulation.scenario import Scenario
from hdps_duck.simulation.truth import true_effects

__all__ = ["Scenario", "Simulation", "simulate", "true_effects", "write_simulation"]
