"""ATLAS's cohort definitions: read from JSON, written as SQL by a port of Circe, and run as models."""
