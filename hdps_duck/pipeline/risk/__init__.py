"""Disease risk scores: fitted in the historical cohort, and applied to the concurrent one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hdps_duck.pipeline.risk.scorer import Scorer
    from hdps_duck.warehouse.warehouse import Warehouse


def add_risk_scores(warehouse: Warehouse, work: Path) -> Scorer | None:
    """If the study has a risk score, fit or read it, and give it to every sample of the warehouse."""
    if not (settings := warehouse.study.risk_score):
        return None
    from hdps_duck.pipeline.risk.scorer import Scorer

    scorer = Scorer(warehouse.study, settings, warehouse, work)
    warehouse.extend = scorer.with_score
    return scorer
